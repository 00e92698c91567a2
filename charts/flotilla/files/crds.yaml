---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stagedrollouts.flotilla.io
spec:
  group: flotilla.io
  names:
    categories:
    - flotilla
    kind: StagedRollout
    listKind: StagedRolloutList
    plural: stagedrollouts
    shortNames:
    - sro
    singular: stagedrollout
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.stable
      name: Stable
      type: integer
    - jsonPath: .status.target
      name: Target
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sends each edit of some templates to the clusters stage by stage.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What is staged, and how.
            properties:
              checks:
                description: >-
                  Queries that each cluster must pass during the soak. A stage's list replaces
                  the rollout's.
                items:
                  description: A Prometheus query whose every sample must lie within bounds.
                  properties:
                    max:
                      description: The highest value that passes.
                      format: double
                      type: number
                    min:
                      description: The lowest value that passes.
                      format: double
                      type: number
                    name:
                      description: Names the check in messages.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    query:
                      description: An instant query in PromQL. ${cluster} stands for the cluster's name.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    source:
                      description: The name of a Prometheus in the manager's flag --rollout-prometheus.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - name
                  - source
                  - query
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              helmRelease:
                description: Picks the objects of a Helm release, as name or namespace/name.
                maxLength: 127
                pattern: ^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-.a-z0-9]*$
                type: string
              onFailure:
                description: |-
                  What follows when a cluster fails. Unset means Halt.
                  - Halt: Every cluster stays on the revision that it has.
                  - Rollback: Every cluster returns to the stable revision.
                enum:
                - Halt
                - Rollback
                type: string
              paused:
                description: Starts no further batch. A failure is still acted on.
                type: boolean
              resourceSelectors:
                description: Picks the templates. What they take along as dependencies is staged with them.
                items:
                  description: "Picks templates of one kind: by name, by labels, or all of them."
                  properties:
                    apiVersion:
                      description: The templates' group and version.
                      type: string
                    kind:
                      description: The templates' kind.
                      type: string
                    labelSelector:
                      description: Picks the templates with these labels.
                      properties:
                        matchExpressions:
                          description: Further tests on labels.
                          items:
                            description: A test on one label or field.
                            properties:
                              key:
                                description: The label or field to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                type: string
                              values:
                                description: What to compare with. Empty for Exists and DoesNotExist.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Picks one template. The label selector is then ignored.
                      type: string
                    namespace:
                      description: Empty means the policy's own namespace or, in a cluster-scoped policy, any.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                maxItems: 100
                minItems: 1
                type: array
              soak:
                description: How long a batch must stay healthy, such as 10m. Unset means 15s.
                maxLength: 32
                pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                type: string
              stages:
                description: |-
                  In order. A cluster is in the first stage that matches it, or else goes last. Unset means one cluster, then
                  25% at a time.
                items:
                  description: A group of clusters that gets a revision after the groups before it have passed.
                  properties:
                    approval:
                      description: Waits for `flotilla rollout approve` before the first batch.
                      type: boolean
                    atOnce:
                      description: "The clusters in one batch: a number, or a percentage of the stage such as 25%. Unset means all."
                      minimum: 1
                      pattern: ^([1-9][0-9]?|100)%$
                      x-kubernetes-int-or-string: true
                    checks:
                      description: >-
                        Queries that each cluster must pass during the soak. A stage's list replaces
                        the rollout's.
                      items:
                        description: A Prometheus query whose every sample must lie within bounds.
                        properties:
                          max:
                            description: The highest value that passes.
                            format: double
                            type: number
                          min:
                            description: The lowest value that passes.
                            format: double
                            type: number
                          name:
                            description: Names the check in messages.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                            type: string
                          query:
                            description: An instant query in PromQL. ${cluster} stands for the cluster's name.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          source:
                            description: The name of a Prometheus in the manager's flag --rollout-prometheus.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                            type: string
                        required:
                        - name
                        - source
                        - query
                        type: object
                      maxItems: 10
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    clusters:
                      description: Picks the clusters. Unset means all that no earlier stage has.
                      properties:
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    name:
                      description: Names the stage in status and approvals.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    soak:
                      description: How long a batch must stay healthy, such as 10m. Unset means 15s.
                      maxLength: 32
                      pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                      type: string
                    timeout:
                      description: How long a batch may take to become healthy. Unset means 10m.
                      maxLength: 32
                      pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                      type: string
                    window:
                      description: When a batch may start.
                      properties:
                        days:
                          description: The days on which the window opens. Unset means every day.
                          items:
                            description: |-
                              A day of the week.
                              - Mon: Monday.
                              - Tue: Tuesday.
                              - Wed: Wednesday.
                              - Thu: Thursday.
                              - Fri: Friday.
                              - Sat: Saturday.
                              - Sun: Sunday.
                            enum:
                            - Mon
                            - Tue
                            - Wed
                            - Thu
                            - Fri
                            - Sat
                            - Sun
                            type: string
                          type: array
                        from:
                          description: When it opens, such as 09:00. Unset means 00:00.
                          pattern: ^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$
                          type: string
                        timeZone:
                          description: An IANA name such as Europe/Berlin. Unset means UTC.
                          maxLength: 64
                          type: string
                        to:
                          description: "When it closes: on the next day if that is before from. Unset means 24:00."
                          pattern: ^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              timeout:
                description: How long a batch may take to become healthy. Unset means 10m.
                maxLength: 32
                pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                type: string
            type: object
            x-kubernetes-validations:
            - message: set resourceSelectors or helmRelease
              rule: has(self.resourceSelectors) || has(self.helmRelease)
          status:
            description: Which revision each cluster has, and what the rollout waits for.
            properties:
              approvals:
                description: The approvals of the target revision. `flotilla rollout approve` adds one.
                items:
                  description: Lets one revision enter one stage.
                  properties:
                    revision:
                      description: The revision.
                      format: int64
                      type: integer
                    stage:
                      description: The stage.
                      type: string
                  required:
                  - revision
                  - stage
                  type: object
                type: array
              behind:
                description: The clusters that were passed over because they are unreachable or suspended.
                items:
                  type: string
                type: array
              conditions:
                description: Ready, and StagesSkipped, ObjectsLeftOut and RequestRefused while they hold.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              failure:
                description: Why the target revision is barred.
                properties:
                  at:
                    description: When.
                    format: date-time
                    type: string
                  cluster:
                    description: The cluster that failed, if one did.
                    type: string
                  message:
                    description: The cause, for people.
                    type: string
                  reason:
                    description: The cause in one word, for programs.
                    type: string
                  rolledBack:
                    description: Whether the clusters were returned to the stable revision.
                    type: boolean
                required:
                - reason
                - message
                - at
                type: object
              message:
                description: What the rollout waits for, until when, and what to type.
                type: string
              objects:
                description: The templates whose edits are staged.
                items:
                  description: A template or an override policy.
                  properties:
                    apiVersion:
                      description: Its group and version.
                      type: string
                    changed:
                      description: Whether the target revision adds, changes or removes the template.
                      type: boolean
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Empty for a cluster-scoped object.
                      type: string
                    seen:
                      description: >-
                        Stands for the state of the object that the controller has acted on. Unset if
                        the object is deleted.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              overrides:
                description: The override policies that select those templates.
                items:
                  description: A template or an override policy.
                  properties:
                    apiVersion:
                      description: Its group and version.
                      type: string
                    changed:
                      description: Whether the target revision adds, changes or removes the template.
                      type: boolean
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Empty for a cluster-scoped object.
                      type: string
                    seen:
                      description: >-
                        Stands for the state of the object that the controller has acted on. Unset if
                        the object is deleted.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              phase:
                description: |-
                  The state in one word.
                  - Progressing: Clusters are taking a revision, or proving it.
                  - Waiting: The rollout cannot go on yet.
                  - Paused: A user has paused it.
                  - Halted: A cluster has failed, and every cluster keeps the revision that it has.
                  - RolledBack: The clusters were returned to the stable revision, which the templates are ahead of.
                  - Complete: The stable revision is what the templates say.
                enum:
                - Progressing
                - Waiting
                - Paused
                - Halted
                - RolledBack
                - Complete
                type: string
              pins:
                description: The batches of clusters that were given a revision.
                items:
                  description: Clusters that were given a revision together.
                  properties:
                    clusters:
                      description: The clusters.
                      items:
                        type: string
                      type: array
                    healthySince:
                      description: Since when all of them are healthy on this revision.
                      format: date-time
                      type: string
                    passed:
                      description: Whether they have passed the soak and the checks.
                      type: boolean
                    replicas:
                      description: >-
                        Their replicas when they were last seen healthy. Scaling does not start the
                        soak again.
                      format: int64
                      type: integer
                    revision:
                      description: The revision.
                      format: int64
                      type: integer
                    since:
                      description: >-
                        When they began to prove the revision. Unset while they cannot, as when they
                        are unreachable.
                      format: date-time
                      type: string
                    stage:
                      description: Their stage. Unset when they got the revision without one, as in a rollback.
                      type: string
                    unhealthySince:
                      description: When one of them stopped being healthy. The timeout then counts from here.
                      format: date-time
                      type: string
                  required:
                  - revision
                  - clusters
                  type: object
                type: array
              request:
                description: What a user has asked for. The controller removes it when it has acted.
                properties:
                  action:
                    description: |-
                      What to do.
                      - Undo: Returns every cluster to the stable revision or, if none is under way, to an earlier one.
                      - Retry: Lets a barred revision try again.
                      - Promote: Makes the target revision stable at once, past all gates.
                    enum:
                    - Undo
                    - Retry
                    - Promote
                    type: string
                  revision:
                    description: >-
                      The target revision that the user saw. The request lapses if another has been
                      cut.
                    format: int64
                    type: integer
                  toRevision:
                    description: For Undo, the earlier stable revision to return to. Unset means the latest.
                    format: int64
                    type: integer
                required:
                - action
                - revision
                type: object
              revisions:
                description: The stored revisions, oldest first.
                items:
                  description: One stored revision.
                  properties:
                    changes:
                      description: >-
                        The objects, fields and images that differ from the revision that was stable
                        then.
                      items:
                        type: string
                      type: array
                    created:
                      description: When it was cut.
                      format: date-time
                      type: string
                    failure:
                      description: Why it failed, if it did.
                      type: string
                    id:
                      description: Ends the name of its Secret.
                      type: string
                    revision:
                      description: Its number.
                      format: int64
                      type: integer
                    wasStable:
                      description: Whether it has been the stable revision.
                      type: boolean
                  required:
                  - revision
                  - id
                  - created
                  type: object
                type: array
              stable:
                description: >-
                  The revision of every cluster that has no pin. Unset until the first one is
                  stored.
                format: int64
                type: integer
              stages:
                description: Each stage with its clusters.
                items:
                  description: The clusters of one stage.
                  properties:
                    clusters:
                      description: The clusters that take part, in order.
                      items:
                        type: string
                      type: array
                    name:
                      description: The stage.
                      type: string
                    skipped:
                      description: "The clusters that get a revision only once it is stable: they have no pods, or nothing changes there."
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              target:
                description: >-
                  The revision that was cut from the templates last. It equals stable unless it
                  is under way or has failed.
                format: int64
                type: integer
              waitingFor:
                description: What keeps the next batch from starting.
                properties:
                  reason:
                    description: |-
                      What is awaited.
                      - Approval: An approval.
                      - Window: The opening of a time window.
                      - Clusters: More than half of a stage is unreachable or suspended.
                      - Check: A check has no data, or its Prometheus does not answer.
                      - NotReady: The condition Ready is false.
                      - Deletion: The rollout is being deleted, and holds edits.
                    enum:
                    - Approval
                    - Window
                    - Clusters
                    - Check
                    - NotReady
                    - Deletion
                    type: string
                  since:
                    description: Since when.
                    format: date-time
                    type: string
                  stage:
                    description: The stage that waits.
                    type: string
                  until:
                    description: When the wait ends by itself, if that is known.
                    format: date-time
                    type: string
                required:
                - reason
                - since
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterstagedrollouts.flotilla.io
spec:
  group: flotilla.io
  names:
    categories:
    - flotilla
    kind: ClusterStagedRollout
    listKind: ClusterStagedRolloutList
    plural: clusterstagedrollouts
    shortNames:
    - csro
    singular: clusterstagedrollout
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.stable
      name: Stable
      type: integer
    - jsonPath: .status.target
      name: Target
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sends each edit of some templates to the clusters stage by stage.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What is staged, and how.
            properties:
              checks:
                description: >-
                  Queries that each cluster must pass during the soak. A stage's list replaces
                  the rollout's.
                items:
                  description: A Prometheus query whose every sample must lie within bounds.
                  properties:
                    max:
                      description: The highest value that passes.
                      format: double
                      type: number
                    min:
                      description: The lowest value that passes.
                      format: double
                      type: number
                    name:
                      description: Names the check in messages.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    query:
                      description: An instant query in PromQL. ${cluster} stands for the cluster's name.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    source:
                      description: The name of a Prometheus in the manager's flag --rollout-prometheus.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - name
                  - source
                  - query
                  type: object
                maxItems: 10
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              helmRelease:
                description: Picks the objects of a Helm release, as name or namespace/name.
                maxLength: 127
                pattern: ^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-.a-z0-9]*$
                type: string
              onFailure:
                description: |-
                  What follows when a cluster fails. Unset means Halt.
                  - Halt: Every cluster stays on the revision that it has.
                  - Rollback: Every cluster returns to the stable revision.
                enum:
                - Halt
                - Rollback
                type: string
              paused:
                description: Starts no further batch. A failure is still acted on.
                type: boolean
              resourceSelectors:
                description: Picks the templates. What they take along as dependencies is staged with them.
                items:
                  description: "Picks templates of one kind: by name, by labels, or all of them."
                  properties:
                    apiVersion:
                      description: The templates' group and version.
                      type: string
                    kind:
                      description: The templates' kind.
                      type: string
                    labelSelector:
                      description: Picks the templates with these labels.
                      properties:
                        matchExpressions:
                          description: Further tests on labels.
                          items:
                            description: A test on one label or field.
                            properties:
                              key:
                                description: The label or field to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                type: string
                              values:
                                description: What to compare with. Empty for Exists and DoesNotExist.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Picks one template. The label selector is then ignored.
                      type: string
                    namespace:
                      description: Empty means the policy's own namespace or, in a cluster-scoped policy, any.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                maxItems: 100
                minItems: 1
                type: array
              soak:
                description: How long a batch must stay healthy, such as 10m. Unset means 15s.
                maxLength: 32
                pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                type: string
              stages:
                description: |-
                  In order. A cluster is in the first stage that matches it, or else goes last. Unset means one cluster, then
                  25% at a time.
                items:
                  description: A group of clusters that gets a revision after the groups before it have passed.
                  properties:
                    approval:
                      description: Waits for `flotilla rollout approve` before the first batch.
                      type: boolean
                    atOnce:
                      description: "The clusters in one batch: a number, or a percentage of the stage such as 25%. Unset means all."
                      minimum: 1
                      pattern: ^([1-9][0-9]?|100)%$
                      x-kubernetes-int-or-string: true
                    checks:
                      description: >-
                        Queries that each cluster must pass during the soak. A stage's list replaces
                        the rollout's.
                      items:
                        description: A Prometheus query whose every sample must lie within bounds.
                        properties:
                          max:
                            description: The highest value that passes.
                            format: double
                            type: number
                          min:
                            description: The lowest value that passes.
                            format: double
                            type: number
                          name:
                            description: Names the check in messages.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                            type: string
                          query:
                            description: An instant query in PromQL. ${cluster} stands for the cluster's name.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          source:
                            description: The name of a Prometheus in the manager's flag --rollout-prometheus.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                            type: string
                        required:
                        - name
                        - source
                        - query
                        type: object
                      maxItems: 10
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    clusters:
                      description: Picks the clusters. Unset means all that no earlier stage has.
                      properties:
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    name:
                      description: Names the stage in status and approvals.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$
                      type: string
                    soak:
                      description: How long a batch must stay healthy, such as 10m. Unset means 15s.
                      maxLength: 32
                      pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                      type: string
                    timeout:
                      description: How long a batch may take to become healthy. Unset means 10m.
                      maxLength: 32
                      pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                      type: string
                    window:
                      description: When a batch may start.
                      properties:
                        days:
                          description: The days on which the window opens. Unset means every day.
                          items:
                            description: |-
                              A day of the week.
                              - Mon: Monday.
                              - Tue: Tuesday.
                              - Wed: Wednesday.
                              - Thu: Thursday.
                              - Fri: Friday.
                              - Sat: Saturday.
                              - Sun: Sunday.
                            enum:
                            - Mon
                            - Tue
                            - Wed
                            - Thu
                            - Fri
                            - Sat
                            - Sun
                            type: string
                          type: array
                        from:
                          description: When it opens, such as 09:00. Unset means 00:00.
                          pattern: ^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$
                          type: string
                        timeZone:
                          description: An IANA name such as Europe/Berlin. Unset means UTC.
                          maxLength: 64
                          type: string
                        to:
                          description: "When it closes: on the next day if that is before from. Unset means 24:00."
                          pattern: ^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              timeout:
                description: How long a batch may take to become healthy. Unset means 10m.
                maxLength: 32
                pattern: ^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h))+$
                type: string
            type: object
            x-kubernetes-validations:
            - message: set resourceSelectors or helmRelease
              rule: has(self.resourceSelectors) || has(self.helmRelease)
          status:
            description: Which revision each cluster has, and what the rollout waits for.
            properties:
              approvals:
                description: The approvals of the target revision. `flotilla rollout approve` adds one.
                items:
                  description: Lets one revision enter one stage.
                  properties:
                    revision:
                      description: The revision.
                      format: int64
                      type: integer
                    stage:
                      description: The stage.
                      type: string
                  required:
                  - revision
                  - stage
                  type: object
                type: array
              behind:
                description: The clusters that were passed over because they are unreachable or suspended.
                items:
                  type: string
                type: array
              conditions:
                description: Ready, and StagesSkipped, ObjectsLeftOut and RequestRefused while they hold.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              failure:
                description: Why the target revision is barred.
                properties:
                  at:
                    description: When.
                    format: date-time
                    type: string
                  cluster:
                    description: The cluster that failed, if one did.
                    type: string
                  message:
                    description: The cause, for people.
                    type: string
                  reason:
                    description: The cause in one word, for programs.
                    type: string
                  rolledBack:
                    description: Whether the clusters were returned to the stable revision.
                    type: boolean
                required:
                - reason
                - message
                - at
                type: object
              message:
                description: What the rollout waits for, until when, and what to type.
                type: string
              objects:
                description: The templates whose edits are staged.
                items:
                  description: A template or an override policy.
                  properties:
                    apiVersion:
                      description: Its group and version.
                      type: string
                    changed:
                      description: Whether the target revision adds, changes or removes the template.
                      type: boolean
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Empty for a cluster-scoped object.
                      type: string
                    seen:
                      description: >-
                        Stands for the state of the object that the controller has acted on. Unset if
                        the object is deleted.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              overrides:
                description: The override policies that select those templates.
                items:
                  description: A template or an override policy.
                  properties:
                    apiVersion:
                      description: Its group and version.
                      type: string
                    changed:
                      description: Whether the target revision adds, changes or removes the template.
                      type: boolean
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Empty for a cluster-scoped object.
                      type: string
                    seen:
                      description: >-
                        Stands for the state of the object that the controller has acted on. Unset if
                        the object is deleted.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              phase:
                description: |-
                  The state in one word.
                  - Progressing: Clusters are taking a revision, or proving it.
                  - Waiting: The rollout cannot go on yet.
                  - Paused: A user has paused it.
                  - Halted: A cluster has failed, and every cluster keeps the revision that it has.
                  - RolledBack: The clusters were returned to the stable revision, which the templates are ahead of.
                  - Complete: The stable revision is what the templates say.
                enum:
                - Progressing
                - Waiting
                - Paused
                - Halted
                - RolledBack
                - Complete
                type: string
              pins:
                description: The batches of clusters that were given a revision.
                items:
                  description: Clusters that were given a revision together.
                  properties:
                    clusters:
                      description: The clusters.
                      items:
                        type: string
                      type: array
                    healthySince:
                      description: Since when all of them are healthy on this revision.
                      format: date-time
                      type: string
                    passed:
                      description: Whether they have passed the soak and the checks.
                      type: boolean
                    replicas:
                      description: >-
                        Their replicas when they were last seen healthy. Scaling does not start the
                        soak again.
                      format: int64
                      type: integer
                    revision:
                      description: The revision.
                      format: int64
                      type: integer
                    since:
                      description: >-
                        When they began to prove the revision. Unset while they cannot, as when they
                        are unreachable.
                      format: date-time
                      type: string
                    stage:
                      description: Their stage. Unset when they got the revision without one, as in a rollback.
                      type: string
                    unhealthySince:
                      description: When one of them stopped being healthy. The timeout then counts from here.
                      format: date-time
                      type: string
                  required:
                  - revision
                  - clusters
                  type: object
                type: array
              request:
                description: What a user has asked for. The controller removes it when it has acted.
                properties:
                  action:
                    description: |-
                      What to do.
                      - Undo: Returns every cluster to the stable revision or, if none is under way, to an earlier one.
                      - Retry: Lets a barred revision try again.
                      - Promote: Makes the target revision stable at once, past all gates.
                    enum:
                    - Undo
                    - Retry
                    - Promote
                    type: string
                  revision:
                    description: >-
                      The target revision that the user saw. The request lapses if another has been
                      cut.
                    format: int64
                    type: integer
                  toRevision:
                    description: For Undo, the earlier stable revision to return to. Unset means the latest.
                    format: int64
                    type: integer
                required:
                - action
                - revision
                type: object
              revisions:
                description: The stored revisions, oldest first.
                items:
                  description: One stored revision.
                  properties:
                    changes:
                      description: >-
                        The objects, fields and images that differ from the revision that was stable
                        then.
                      items:
                        type: string
                      type: array
                    created:
                      description: When it was cut.
                      format: date-time
                      type: string
                    failure:
                      description: Why it failed, if it did.
                      type: string
                    id:
                      description: Ends the name of its Secret.
                      type: string
                    revision:
                      description: Its number.
                      format: int64
                      type: integer
                    wasStable:
                      description: Whether it has been the stable revision.
                      type: boolean
                  required:
                  - revision
                  - id
                  - created
                  type: object
                type: array
              stable:
                description: >-
                  The revision of every cluster that has no pin. Unset until the first one is
                  stored.
                format: int64
                type: integer
              stages:
                description: Each stage with its clusters.
                items:
                  description: The clusters of one stage.
                  properties:
                    clusters:
                      description: The clusters that take part, in order.
                      items:
                        type: string
                      type: array
                    name:
                      description: The stage.
                      type: string
                    skipped:
                      description: "The clusters that get a revision only once it is stable: they have no pods, or nothing changes there."
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              target:
                description: >-
                  The revision that was cut from the templates last. It equals stable unless it
                  is under way or has failed.
                format: int64
                type: integer
              waitingFor:
                description: What keeps the next batch from starting.
                properties:
                  reason:
                    description: |-
                      What is awaited.
                      - Approval: An approval.
                      - Window: The opening of a time window.
                      - Clusters: More than half of a stage is unreachable or suspended.
                      - Check: A check has no data, or its Prometheus does not answer.
                      - NotReady: The condition Ready is false.
                      - Deletion: The rollout is being deleted, and holds edits.
                    enum:
                    - Approval
                    - Window
                    - Clusters
                    - Check
                    - NotReady
                    - Deletion
                    type: string
                  since:
                    description: Since when.
                    format: date-time
                    type: string
                  stage:
                    description: The stage that waits.
                    type: string
                  until:
                    description: When the wait ends by itself, if that is known.
                    format: date-time
                    type: string
                required:
                - reason
                - since
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustertaintpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterTaintPolicy
    listKind: ClusterTaintPolicyList
    plural: clustertaintpolicies
    singular: clustertaintpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.taints[*].key
      name: Taints
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Adds taints to Clusters, and removes them, as the Clusters' conditions change.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: Which Clusters get which taints, and when.
            properties:
              addOnConditions:
                description: >-
                  The taints are added while all of these tests pass. Without any, they are never
                  added.
                items:
                  description: >-
                    A test on one condition of a Cluster. It fails if the Cluster lacks the
                    condition.
                  properties:
                    conditionType:
                      description: The condition, such as Ready.
                      type: string
                    operator:
                      description: In or NotIn.
                      type: string
                    statusValues:
                      description: "The statuses to compare with: True, False or Unknown."
                      items:
                        type: string
                      type: array
                  required:
                  - conditionType
                  - operator
                  - statusValues
                  type: object
                type: array
              removeOnConditions:
                description: >-
                  The taints are removed while all of these tests pass. Without any, they are
                  never removed.
                items:
                  description: >-
                    A test on one condition of a Cluster. It fails if the Cluster lacks the
                    condition.
                  properties:
                    conditionType:
                      description: The condition, such as Ready.
                      type: string
                    operator:
                      description: In or NotIn.
                      type: string
                    statusValues:
                      description: "The statuses to compare with: True, False or Unknown."
                      items:
                        type: string
                      type: array
                  required:
                  - conditionType
                  - operator
                  - statusValues
                  type: object
                type: array
              taints:
                description: The taints. Deleting the policy leaves them in place.
                items:
                  description: A taint that a policy adds and removes.
                  properties:
                    effect:
                      description: NoSchedule or NoExecute.
                      type: string
                    key:
                      description: What tolerations match on.
                      type: string
                    value:
                      description: Narrows the key.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                minItems: 1
                type: array
              targetClusters:
                description: The Clusters that the policy covers. Unset means all.
                properties:
                  clusterNames:
                    description: Only these clusters.
                    items:
                      type: string
                    type: array
                  exclude:
                    description: Never these clusters.
                    items:
                      type: string
                    type: array
                  fieldSelector:
                    description: Tests on the Cluster's provider, region and zones.
                    properties:
                      matchExpressions:
                        description: >-
                          Tests with the key provider, region or zone and the operator In or NotIn. All
                          must hold.
                        items:
                          description: A test on one label or field.
                          properties:
                            key:
                              description: The label or field to test.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                              type: string
                            values:
                              description: What to compare with. Empty for Exists and DoesNotExist.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                    type: object
                  labelSelector:
                    description: Tests on the Cluster's labels.
                    properties:
                      matchExpressions:
                        description: Further tests on labels.
                        items:
                          description: A test on one label or field.
                          properties:
                            key:
                              description: The label or field to test.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                              type: string
                            values:
                              description: What to compare with. Empty for Exists and DoesNotExist.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
            required:
            - taints
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: remedies.remedy.karmada.io
spec:
  group: remedy.karmada.io
  names:
    categories:
    - karmada-io
    kind: Remedy
    listKind: RemedyList
    plural: remedies
    singular: remedy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.actions
      name: Actions
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lists actions in status.remedyActions of the Clusters whose conditions match.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: Which Clusters get which actions, and when.
            properties:
              actions:
                description: The actions, such as TrafficControl.
                items:
                  type: string
                type: array
              clusterAffinity:
                description: The Clusters that it covers. Unset means all.
                properties:
                  clusterNames:
                    description: Their names.
                    items:
                      type: string
                    type: array
                type: object
              decisionMatches:
                description: >-
                  It applies while any of these holds. Unset means always, and an empty list
                  never.
                items:
                  description: One case in which a Remedy applies.
                  properties:
                    clusterConditionMatch:
                      description: A test on one condition. It fails if the Cluster lacks the condition.
                      properties:
                        conditionStatus:
                          description: "The status to compare with: True, False or Unknown."
                          type: string
                        conditionType:
                          description: The condition, such as Ready.
                          type: string
                        operator:
                          description: |-
                            How its status is compared.
                            - Equal: It must be the given status.
                            - NotEqual: It must be any other status.
                          enum:
                          - Equal
                          - NotEqual
                          type: string
                      required:
                      - conditionType
                      - operator
                      - conditionStatus
                      type: object
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadrebalancers.apps.karmada.io
spec:
  group: apps.karmada.io
  names:
    categories:
    - karmada-io
    kind: WorkloadRebalancer
    listKind: WorkloadRebalancerList
    plural: workloadrebalancers
    singular: workloadrebalancer
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.finishTime
      name: Finished
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Has each of its workloads scheduled from scratch, once.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The workloads.
            properties:
              ttlSecondsAfterFinished:
                description: Deletes this object so long after status.finishTime.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              workloads:
                description: Their templates on the hub.
                items:
                  description: Names a template.
                  properties:
                    apiVersion:
                      description: Its group and version.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Empty for a cluster-scoped template.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                minItems: 1
                type: array
            required:
            - workloads
            type: object
          status:
            description: What became of each workload.
            properties:
              finishTime:
                description: When the last workload got its result.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              observedWorkloads:
                description: >-
                  One entry for each workload, and for each that was removed from the spec after
                  it had succeeded.
                items:
                  description: What became of one workload.
                  properties:
                    reason:
                      description: Why it failed.
                      type: string
                    result:
                      description: |-
                        Unset while it is still being tried. A result is final.
                        - Successful: It was asked.
                        - Failed: It cannot be asked.
                      enum:
                      - Successful
                      - Failed
                      type: string
                    workload:
                      description: The workload.
                      properties:
                        apiVersion:
                          description: Its group and version.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Empty for a cluster-scoped template.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                  required:
                  - workload
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedhpas.autoscaling.karmada.io
spec:
  group: autoscaling.karmada.io
  names:
    categories:
    - karmada-io
    kind: FederatedHPA
    listKind: FederatedHPAList
    plural: federatedhpas
    shortNames:
    - fhpa
    singular: federatedhpa
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.scaleTargetRef.kind
      name: Reference-Kind
      type: string
    - jsonPath: .spec.scaleTargetRef.name
      name: Reference-Name
      type: string
    - jsonPath: .spec.minReplicas
      name: MinPods
      type: integer
    - jsonPath: .spec.maxReplicas
      name: MaxPods
      type: integer
    - jsonPath: .status.currentReplicas
      name: Replicas
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="ScalingActive")].reason
      name: Metrics
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sets the replicas of a template by the metrics of its pods on all members.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What to scale, and by what.
            properties:
              behavior:
                description: >-
                  How fast the count may change. Without it, the count at most doubles in one
                  step, or rises to 4.
                properties:
                  scaleDown:
                    default: {}
                    description: The rules for removing replicas.
                    properties:
                      policies:
                        default:
                        - periodSeconds: 15
                          type: Percent
                          value: 100
                        description: Limits on the rate of change.
                        items:
                          description: A limit on the rate of change.
                          properties:
                            periodSeconds:
                              description: The length of the period.
                              format: int32
                              type: integer
                            type:
                              description: "The unit of the value: Pods or Percent."
                              type: string
                            value:
                              description: The largest change within the period.
                              format: int32
                              type: integer
                          required:
                          - type
                          - value
                          - periodSeconds
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      selectPolicy:
                        default: Max
                        description: >-
                          Max takes the policy that allows the largest change, Min the smallest, and
                          Disabled allows none.
                        type: string
                      stabilizationWindowSeconds:
                        description: The count moves only as far as all recommendations of this many seconds agree.
                        format: int32
                        type: integer
                      tolerance:
                        description: How far a metric may be from its target without effect, such as 0.05 for 5%.
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                    type: object
                  scaleUp:
                    default: {}
                    description: The rules for adding replicas.
                    properties:
                      policies:
                        default:
                        - periodSeconds: 15
                          type: Pods
                          value: 4
                        - periodSeconds: 15
                          type: Percent
                          value: 100
                        description: Limits on the rate of change.
                        items:
                          description: A limit on the rate of change.
                          properties:
                            periodSeconds:
                              description: The length of the period.
                              format: int32
                              type: integer
                            type:
                              description: "The unit of the value: Pods or Percent."
                              type: string
                            value:
                              description: The largest change within the period.
                              format: int32
                              type: integer
                          required:
                          - type
                          - value
                          - periodSeconds
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      selectPolicy:
                        default: Max
                        description: >-
                          Max takes the policy that allows the largest change, Min the smallest, and
                          Disabled allows none.
                        type: string
                      stabilizationWindowSeconds:
                        default: 0
                        description: The count moves only as far as all recommendations of this many seconds agree.
                        format: int32
                        type: integer
                      tolerance:
                        description: How far a metric may be from its target without effect, such as 0.05 for 5%.
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                    type: object
                type: object
              maxReplicas:
                description: The most replicas. Under a Duplicated placement this counts for each cluster.
                format: int32
                type: integer
              metrics:
                default:
                - resource:
                    name: cpu
                    target:
                      averageUtilization: 80
                      type: Utilization
                  type: Resource
                description: >-
                  Each gives a replica count, and the highest wins. The default is 80% of the
                  pods' CPU requests.
                items:
                  description: One metric and its target.
                  properties:
                    containerResource:
                      description: What one container of each pod uses of a resource.
                      properties:
                        container:
                          description: The container.
                          type: string
                        name:
                          description: The resource, such as cpu.
                          type: string
                        target:
                          description: What to keep it at.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type:
                              description: Utilization, AverageValue or Value.
                              type: string
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          required:
                          - type
                          type: object
                      required:
                      - container
                      - name
                      - target
                      type: object
                    external:
                      description: Not supported.
                      properties:
                        metric:
                          description: Which metric.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            selector:
                              description: Chooses among its series.
                              properties:
                                matchExpressions:
                                  description: Further tests on labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must have exactly these values.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - name
                          type: object
                        target:
                          description: What to keep it at.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type:
                              description: Utilization, AverageValue or Value.
                              type: string
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          required:
                          - type
                          type: object
                      required:
                      - metric
                      - target
                      type: object
                    object:
                      description: A custom metric of one object, summed over the members.
                      properties:
                        describedObject:
                          description: The object, on each member.
                          properties:
                            apiVersion:
                              description: Its group and version.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            name:
                              description: Its name.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        metric:
                          description: Which metric.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            selector:
                              description: Chooses among its series.
                              properties:
                                matchExpressions:
                                  description: Further tests on labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must have exactly these values.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - name
                          type: object
                        target:
                          description: What to keep it at.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type:
                              description: Utilization, AverageValue or Value.
                              type: string
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          required:
                          - type
                          type: object
                      required:
                      - describedObject
                      - metric
                      - target
                      type: object
                    pods:
                      description: A custom metric of each pod.
                      properties:
                        metric:
                          description: Which metric.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            selector:
                              description: Chooses among its series.
                              properties:
                                matchExpressions:
                                  description: Further tests on labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must have exactly these values.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - name
                          type: object
                        target:
                          description: What to keep it at.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type:
                              description: Utilization, AverageValue or Value.
                              type: string
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          required:
                          - type
                          type: object
                      required:
                      - metric
                      - target
                      type: object
                    resource:
                      description: What the pods use of a resource.
                      properties:
                        name:
                          description: The resource, such as cpu.
                          type: string
                        target:
                          description: What to keep it at.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type:
                              description: Utilization, AverageValue or Value.
                              type: string
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          required:
                          - type
                          type: object
                      required:
                      - name
                      - target
                      type: object
                    type:
                      description: Resource, ContainerResource, Pods or Object. Only the field of that name is set.
                      type: string
                  required:
                  - type
                  type: object
                type: array
              minReplicas:
                default: 1
                description: The fewest replicas. Under a Duplicated placement this counts for each cluster.
                format: int32
                type: integer
              scaleTargetRef:
                description: The template. Its kind needs the scale subresource.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - scaleTargetRef
            - maxReplicas
            type: object
          status:
            description: The last decision.
            properties:
              conditions:
                description: AbleToScale, ScalingActive and ScalingLimited.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentMetrics:
                description: What was measured, in the order of spec.metrics.
                items:
                  description: >-
                    What was measured of one metric. It has only a type if the metric could not be
                    read.
                  properties:
                    containerResource:
                      description: For the type ContainerResource.
                      properties:
                        container:
                          description: The container.
                          type: string
                        current:
                          description: What was measured.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          type: object
                        name:
                          description: The resource.
                          type: string
                      required:
                      - container
                      - name
                      - current
                      type: object
                    external:
                      description: Never set.
                      properties:
                        current:
                          description: What was measured.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          type: object
                        metric:
                          description: Which metric.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            selector:
                              description: Chooses among its series.
                              properties:
                                matchExpressions:
                                  description: Further tests on labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must have exactly these values.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - name
                          type: object
                      required:
                      - metric
                      - current
                      type: object
                    object:
                      description: For the type Object.
                      properties:
                        current:
                          description: What was measured.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          type: object
                        describedObject:
                          description: The object.
                          properties:
                            apiVersion:
                              description: Its group and version.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            name:
                              description: Its name.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        metric:
                          description: Which metric.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            selector:
                              description: Chooses among its series.
                              properties:
                                matchExpressions:
                                  description: Further tests on labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must have exactly these values.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - name
                          type: object
                      required:
                      - describedObject
                      - metric
                      - current
                      type: object
                    pods:
                      description: For the type Pods.
                      properties:
                        current:
                          description: What was measured.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          type: object
                        metric:
                          description: Which metric.
                          properties:
                            name:
                              description: Its name.
                              type: string
                            selector:
                              description: Chooses among its series.
                              properties:
                                matchExpressions:
                                  description: Further tests on labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Labels that must have exactly these values.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - name
                          type: object
                      required:
                      - metric
                      - current
                      type: object
                    resource:
                      description: For the type Resource.
                      properties:
                        current:
                          description: What was measured.
                          properties:
                            averageUtilization:
                              description: The amount as a percentage of the pods' requests.
                              format: int32
                              type: integer
                            averageValue:
                              description: The amount for each pod.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                            value:
                              description: The amount in all.
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-int-or-string: true
                          type: object
                        name:
                          description: The resource.
                          type: string
                      required:
                      - name
                      - current
                      type: object
                    type:
                      description: As in the spec.
                      type: string
                  required:
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              currentReplicas:
                description: The template's replicas before the decision.
                format: int32
                type: integer
              desiredReplicas:
                description: The template's replicas after the decision.
                format: int32
                type: integer
              lastScaleTime:
                description: When the template's replicas were last changed.
                format: date-time
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            required:
            - desiredReplicas
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronfederatedhpas.autoscaling.karmada.io
spec:
  group: autoscaling.karmada.io
  names:
    categories:
    - karmada-io
    kind: CronFederatedHPA
    listKind: CronFederatedHPAList
    plural: cronfederatedhpas
    shortNames:
    - cronfhpa
    singular: cronfederatedhpa
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.scaleTargetRef.kind
      name: Reference-Kind
      type: string
    - jsonPath: .spec.scaleTargetRef.name
      name: Reference-Name
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sets the replicas of a template, or the bounds of a FederatedHPA, at set times.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What to scale, and when.
            properties:
              rules:
                description: The times and the counts.
                items:
                  description: A time and a count.
                  properties:
                    failedHistoryLimit:
                      default: 3
                      description: How many failed runs the status keeps.
                      format: int32
                      maximum: 32
                      minimum: 0
                      type: integer
                    name:
                      description: Unique among the rules.
                      maxLength: 32
                      minLength: 1
                      type: string
                    schedule:
                      description: Five fields as in a crontab, or a name such as @daily.
                      type: string
                    successfulHistoryLimit:
                      default: 3
                      description: How many successful runs the status keeps.
                      format: int32
                      maximum: 32
                      minimum: 1
                      type: integer
                    suspend:
                      default: false
                      description: Keeps the rule from running.
                      type: boolean
                    targetMaxReplicas:
                      description: The maxReplicas to give a FederatedHPA.
                      format: int32
                      type: integer
                    targetMinReplicas:
                      description: The minReplicas to give a FederatedHPA.
                      format: int32
                      type: integer
                    targetReplicas:
                      description: The replicas to give a template.
                      format: int32
                      type: integer
                    timeZone:
                      description: The schedule's time zone, such as Europe/Berlin. UTC if unset.
                      type: string
                  required:
                  - name
                  - schedule
                  type: object
                type: array
              scaleTargetRef:
                description: A FederatedHPA, or a template whose kind has the scale subresource.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                required:
                - kind
                - name
                type: object
            required:
            - scaleTargetRef
            - rules
            type: object
          status:
            description: When each rule ran, and when it runs next.
            properties:
              executionHistories:
                description: One entry for each rule.
                items:
                  description: When one rule ran, and when it runs next.
                  properties:
                    failedExecutions:
                      description: Newest first.
                      items:
                        description: A run that failed or was missed.
                        properties:
                          executionTime:
                            description: When it was given up.
                            format: date-time
                            type: string
                          message:
                            description: Why.
                            type: string
                          scheduleTime:
                            description: When it was due.
                            format: date-time
                            type: string
                        required:
                        - scheduleTime
                        - executionTime
                        - message
                        type: object
                      type: array
                    nextExecutionTime:
                      description: Unset while the rule is suspended or cannot run.
                      format: date-time
                      type: string
                    ruleName:
                      description: The rule.
                      type: string
                    successfulExecutions:
                      description: Newest first.
                      items:
                        description: A run that left the target as the rule asks.
                        properties:
                          appliedMaxReplicas:
                            description: The FederatedHPA's maxReplicas.
                            format: int32
                            type: integer
                          appliedMinReplicas:
                            description: The FederatedHPA's minReplicas.
                            format: int32
                            type: integer
                          appliedReplicas:
                            description: The template's replicas.
                            format: int32
                            type: integer
                          executionTime:
                            description: When it ran.
                            format: date-time
                            type: string
                          scheduleTime:
                            description: When it was due.
                            format: date-time
                            type: string
                        required:
                        - scheduleTime
                        - executionTime
                        type: object
                      type: array
                  required:
                  - ruleName
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedresourcequotas.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: FederatedResourceQuota
    listKind: FederatedResourceQuotaList
    plural: federatedresourcequotas
    singular: federatedresourcequota
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.overall
      name: Overall
      type: string
    - jsonPath: .status.overallUsed
      name: Overall_Used
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Limits what its namespace uses across all members.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The limits.
            properties:
              overall:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The limits for all members together.
                type: object
              staticAssignments:
                description: The parts of overall that single members enforce, each with a ResourceQuota.
                items:
                  description: One member's part of a quota.
                  properties:
                    clusterName:
                      description: The member.
                      type: string
                    hard:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: The limits of its ResourceQuota.
                      type: object
                  required:
                  - clusterName
                  - hard
                  type: object
                type: array
            required:
            - overall
            type: object
          status:
            description: What is used.
            properties:
              aggregatedStatus:
                description: What each member with a static assignment reports.
                items:
                  description: The status of one member's ResourceQuota.
                  properties:
                    clusterName:
                      description: The member.
                      type: string
                    hard:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: The limits that it enforces.
                      type: object
                    used:
                      additionalProperties:
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: What the namespace uses there.
                      type: object
                  required:
                  - clusterName
                  type: object
                type: array
              overall:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: The limits that this status describes.
                type: object
              overallUsed:
                additionalProperties:
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                  x-kubernetes-int-or-string: true
                description: >-
                  With enforcement, what the scheduled replicas request. Without it, the sum of
                  what the members report.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: multiclusterservices.networking.karmada.io
spec:
  group: networking.karmada.io
  names:
    categories:
    - karmada-io
    kind: MultiClusterService
    listKind: MultiClusterServiceList
    plural: multiclusterservices
    shortNames:
    - mcs
    singular: multiclusterservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="ServiceApplied")].status
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="EndpointSliceDispatched")].status
      name: Dispatched
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="EndpointSliceDispatched")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lets the Service of the same name reach its endpoints in other clusters.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: Who provides the endpoints, and who gets them.
            properties:
              consumerClusters:
                description: The clusters that get those endpoints. Empty for all.
                items:
                  description: One cluster.
                  properties:
                    name:
                      description: Its name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              ports:
                description: The ports of a load balancer. Has no effect on CrossCluster.
                items:
                  description: One port of a load balancer.
                  properties:
                    name:
                      description: Its name.
                      type: string
                    port:
                      description: Its number.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                  required:
                  - port
                  type: object
                type: array
              providerClusters:
                description: The clusters whose endpoints are collected. Empty for all.
                items:
                  description: One cluster.
                  properties:
                    name:
                      description: Its name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              range:
                description: Has no effect.
                properties:
                  clusterNames:
                    description: Their names.
                    items:
                      type: string
                    type: array
                type: object
              serviceConsumptionClusters:
                description: Has no effect; use consumerClusters.
                items:
                  type: string
                type: array
              serviceProvisionClusters:
                description: Has no effect; use providerClusters.
                items:
                  type: string
                type: array
              types:
                description: >-
                  CrossCluster, or LoadBalancer, which is left to other controllers. It cannot be
                  changed.
                items:
                  type: string
                type: array
            required:
            - types
            type: object
          status:
            description: How that went.
            properties:
              conditions:
                description: ServiceApplied, EndpointSliceDispatched and EndpointsWithdrawn.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              loadBalancer:
                description: Written by the controller of a load balancer.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.cluster.karmada.io
spec:
  group: cluster.karmada.io
  names:
    categories:
    - karmada-io
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.kubernetesVersion
      name: Version
      type: string
    - jsonPath: .spec.syncMode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.nodeSummary.readyNum
      name: Nodes
      priority: 1
      type: integer
    - jsonPath: .spec.region
      name: Region
      priority: 1
      type: string
    - jsonPath: .spec.apiEndpoint
      name: Endpoint
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A member cluster.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            properties:
              name:
                maxLength: 48
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            type: object
          spec:
            description: How to reach the member, and where it runs.
            properties:
              apiEndpoint:
                description: The URL of the member's API server.
                type: string
              id:
                description: >-
                  Identifies the member whatever its name. Usually the UID of its kube-system
                  namespace.
                type: string
              impersonatorSecretRef:
                description: The Secret with a token that may impersonate users.
                properties:
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace.
                    type: string
                type: object
              insecureSkipTLSVerification:
                description: Accepts any certificate from the member.
                type: boolean
              provider:
                description: The cloud provider.
                type: string
              proxyHeader:
                additionalProperties:
                  type: string
                description: Headers for the proxy.
                type: object
              proxyURL:
                description: A proxy for all traffic to the member.
                type: string
              region:
                description: The region.
                type: string
              resourceModels:
                description: The grades into which nodes are sorted by their free resources.
                items:
                  description: One grade of nodes.
                  properties:
                    grade:
                      description: Higher grades have more free.
                      format: int64
                      minimum: 0
                      type: integer
                    ranges:
                      description: How much of each resource is free in this grade.
                      items:
                        description: How much of one resource is free in a grade.
                        properties:
                          max:
                            description: The upper bound, excluded.
                            x-kubernetes-preserve-unknown-fields: true
                          min:
                            description: The lower bound, included.
                            x-kubernetes-preserve-unknown-fields: true
                          name:
                            description: The resource.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              secretRef:
                description: The Secret with the keys token and caBundle.
                properties:
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace.
                    type: string
                type: object
              syncMode:
                description: |-
                  Who carries manifests to the member.
                  - Push: The hub connects to the member.
                  - Pull: An agent in the member connects to the hub.
                enum:
                - Push
                - Pull
                type: string
              taints:
                description: Keeps away workloads that do not tolerate them.
                items:
                  description: Repels whatever does not tolerate it.
                  properties:
                    effect:
                      description: NoSchedule keeps new workloads away. NoExecute also evicts those already there.
                      type: string
                    key:
                      description: What tolerations match on.
                      type: string
                    timeAdded:
                      description: When the taint was added.
                      format: date-time
                      type: string
                    value:
                      description: Narrows the key.
                      type: string
                  type: object
                type: array
              zone:
                description: A single zone. Use zones instead.
                type: string
              zones:
                description: The zones that the member spans.
                items:
                  type: string
                type: array
            type: object
          status:
            description: What was last seen of the member.
            properties:
              apiEnablements:
                description: The APIs it serves.
                items:
                  description: One group and version that a member serves.
                  properties:
                    groupVersion:
                      description: As in an object's apiVersion.
                      type: string
                    resources:
                      description: Its resources, without subresources.
                      items:
                        description: One resource that a member serves.
                        properties:
                          kind:
                            description: The kind.
                            type: string
                          name:
                            description: The plural name.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              conditions:
                description: Ready and CompleteAPIEnablements.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      type: string
                  type: object
                type: array
              kubernetesVersion:
                description: The version of its API server.
                type: string
              nodeSummary:
                description: How many nodes it has.
                properties:
                  readyNum:
                    description: Ready nodes.
                    format: int32
                    type: integer
                  totalNum:
                    description: All nodes.
                    format: int32
                    type: integer
                type: object
              remedyActions:
                description: Actions that a remedy controller asks for.
                items:
                  type: string
                type: array
              resourceSummary:
                description: How much room it has.
                properties:
                  allocatable:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: What all nodes offer.
                    type: object
                  allocatableModelings:
                    description: How many nodes are in each grade.
                    items:
                      description: How many nodes are in one grade.
                      properties:
                        count:
                          description: The number of nodes.
                          format: int64
                          type: integer
                        grade:
                          description: The grade.
                          format: int64
                          minimum: 0
                          type: integer
                      type: object
                    type: array
                  allocated:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: What pods on nodes request.
                    type: object
                  allocating:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: What pods without a node request.
                    type: object
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: propagationpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: PropagationPolicy
    listKind: PropagationPolicyList
    plural: propagationpolicies
    shortNames:
    - pp
    singular: propagationpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.conflictResolution
      name: Conflict-Resolution
      type: string
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.placement.replicaScheduling.replicaSchedulingType
      name: Replicas
      priority: 1
      type: string
    - jsonPath: .spec.placement.clusterAffinity.clusterNames
      name: Clusters
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sends the templates that it selects to member clusters.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What to send, and where.
            properties:
              activationPreference:
                description: |-
                  When changes to this policy take effect. Unset means at once.
                  - Lazy: When the template next changes.
                enum:
                - Lazy
                type: string
              association:
                description: Has no effect. Use propagateDeps.
                type: boolean
              conflictResolution:
                default: Abort
                description: |-
                  What to do when a member already has an unmanaged object of the same name.
                  - Abort: Leave it and report a failure.
                  - Overwrite: Take it over.
                enum:
                - Abort
                - Overwrite
                type: string
              dependentOverrides:
                description: Override policies that must exist before anything is sent.
                items:
                  type: string
                type: array
              failover:
                description: When and how workloads move to another cluster.
                properties:
                  application:
                    description: Moves a workload that stays unhealthy.
                    properties:
                      decisionConditions:
                        description: When to move.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: How long it may stay unhealthy.
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: The longest that a graceful purge waits. Defaults to 600.
                        format: int32
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: |-
                          When the old copy is deleted.
                          - Directly: Before the new copy starts.
                          - Gracefully: Once the new copy is healthy, or the grace period ends.
                          - Never: Only when someone says so.
                          - Immediately: The old name of Directly.
                          - Graciously: The old name of Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: How a workload leaves a cluster that is tainted NoExecute.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: "When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy."
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              placement:
                description: Where to send them.
                properties:
                  clusterAffinities:
                    description: Groups of clusters, tried in order until one fits.
                    items:
                      description: One of several groups of clusters that are tried in order.
                      properties:
                        affinityName:
                          description: Names the group in the binding's status.
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further groups that take, in order, the replicas that do not fit.
                          items:
                            description: >-
                              A group of clusters that takes the replicas that earlier groups have no room
                              for.
                            properties:
                              affinityName:
                                description: Names the group.
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                description: Only these clusters.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Never these clusters.
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: Tests on the Cluster's provider, region and zones.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      Tests with the key provider, region or zone and the operator In or NotIn. All
                                      must hold.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: Tests on the Cluster's labels.
                                properties:
                                  matchExpressions:
                                    description: Further tests on labels.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must have exactly these values.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: >-
                      The clusters to choose from. With neither this nor clusterAffinities, all of
                      them.
                    properties:
                      clusterNames:
                        description: Only these clusters.
                        items:
                          type: string
                        type: array
                      exclude:
                        description: Never these clusters.
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: Tests on the Cluster's provider, region and zones.
                        properties:
                          matchExpressions:
                            description: >-
                              Tests with the key provider, region or zone and the operator In or NotIn. All
                              must hold.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: Tests on the Cluster's labels.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are accepted.
                    items:
                      description: Accepts the taints that it matches.
                      properties:
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                        key:
                          description: The taint's key. Empty, with operator Exists, matches every key.
                          type: string
                        operator:
                          description: Equal, the default, compares values. Exists accepts any value.
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is accepted. Unset means for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared. Without it every cluster runs all of them.
                    properties:
                      replicaDivisionPreference:
                        description: |-
                          How shares are decided. Defaults to Weighted.
                          - Aggregated: Use as few clusters as have room.
                          - Weighted: Share by weight.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: |-
                          Whether each cluster runs all replicas or a share.
                          - Duplicated: Each cluster runs all replicas.
                          - Divided: Each cluster runs a share.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: The weights. Without them all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: |-
                              Weights that follow the clusters' state. Takes precedence over the list.
                              - AvailableReplicas: How many more replicas fit in the cluster.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: Fixed weights. A cluster that no entry matches gets no replicas.
                            items:
                              description: A fixed weight for some clusters.
                              properties:
                                targetCluster:
                                  description: The clusters that each get this weight.
                                  properties:
                                    clusterNames:
                                      description: Only these clusters.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Never these clusters.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: Tests on the Cluster's provider, region and zones.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            Tests with the key provider, region or zone and the operator In or NotIn. All
                                            must hold.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: Tests on the Cluster's labels.
                                      properties:
                                        matchExpressions:
                                          description: Further tests on labels.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: Labels that must have exactly these values.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Their weight.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How widely to spread.
                    items:
                      description: Bounds the number of clusters, regions, zones or providers used.
                      properties:
                        maxGroups:
                          description: The most groups to use.
                          format: int64
                          type: integer
                        minGroups:
                          description: The fewest groups to use. Defaults to 1.
                          format: int64
                          type: integer
                        spreadByField:
                          description: |-
                            What forms a group. Defaults to cluster.
                            - cluster: Each cluster is a group.
                            - region: The cluster's region.
                            - zone: The cluster's zones.
                            - provider: The cluster's provider.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: A cluster label whose values form the groups, instead of a field.
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Use the same clusters as the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: Avoid the clusters of the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preemption:
                default: Never
                description: |-
                  Whether this policy takes templates from policies of lower priority.
                  - Always: It takes the templates that it names.
                  - Never: It claims only unclaimed templates.
                enum:
                - Always
                - Never
                type: string
              preserveResourcesOnDeletion:
                description: Leaves the copies on members when a template is deleted.
                type: boolean
              priority:
                default: 0
                description: Among policies that match an unclaimed template, the highest wins.
                format: int32
                type: integer
              propagateDeps:
                description: Also sends what a template refers to, such as its ConfigMaps and Secrets.
                type: boolean
              resourceSelectors:
                description: The templates to send.
                items:
                  description: "Picks templates of one kind: by name, by labels, or all of them."
                  properties:
                    apiVersion:
                      description: The templates' group and version.
                      type: string
                    kind:
                      description: The templates' kind.
                      type: string
                    labelSelector:
                      description: Picks the templates with these labels.
                      properties:
                        matchExpressions:
                          description: Further tests on labels.
                          items:
                            description: A test on one label or field.
                            properties:
                              key:
                                description: The label or field to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                type: string
                              values:
                                description: What to compare with. Empty for Exists and DoesNotExist.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Picks one template. The label selector is then ignored.
                      type: string
                    namespace:
                      description: Empty means the policy's own namespace or, in a cluster-scoped policy, any.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                minItems: 1
                type: array
              schedulePriority:
                description: How urgently the templates are scheduled.
                properties:
                  priorityClassName:
                    description: The name of the class.
                    type: string
                  priorityClassSource:
                    description: The sort of class. KubePriorityClass is a PriorityClass on the hub.
                    enum:
                    - KubePriorityClass
                    type: string
                required:
                - priorityClassSource
                - priorityClassName
                type: object
              schedulerName:
                default: default-scheduler
                description: The scheduler that places the templates.
                type: string
              suspension:
                description: Holds back changes from members.
                properties:
                  dispatching:
                    description: Holds back changes from every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: Holds back changes from some clusters.
                    properties:
                      clusterNames:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
            required:
            - resourceSelectors
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpropagationpolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterPropagationPolicy
    listKind: ClusterPropagationPolicyList
    plural: clusterpropagationpolicies
    shortNames:
    - cpp
    singular: clusterpropagationpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.conflictResolution
      name: Conflict-Resolution
      type: string
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.placement.replicaScheduling.replicaSchedulingType
      name: Replicas
      priority: 1
      type: string
    - jsonPath: .spec.placement.clusterAffinity.clusterNames
      name: Clusters
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sends the templates that it selects to member clusters.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What to send, and where.
            properties:
              activationPreference:
                description: |-
                  When changes to this policy take effect. Unset means at once.
                  - Lazy: When the template next changes.
                enum:
                - Lazy
                type: string
              association:
                description: Has no effect. Use propagateDeps.
                type: boolean
              conflictResolution:
                default: Abort
                description: |-
                  What to do when a member already has an unmanaged object of the same name.
                  - Abort: Leave it and report a failure.
                  - Overwrite: Take it over.
                enum:
                - Abort
                - Overwrite
                type: string
              dependentOverrides:
                description: Override policies that must exist before anything is sent.
                items:
                  type: string
                type: array
              failover:
                description: When and how workloads move to another cluster.
                properties:
                  application:
                    description: Moves a workload that stays unhealthy.
                    properties:
                      decisionConditions:
                        description: When to move.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: How long it may stay unhealthy.
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: The longest that a graceful purge waits. Defaults to 600.
                        format: int32
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: |-
                          When the old copy is deleted.
                          - Directly: Before the new copy starts.
                          - Gracefully: Once the new copy is healthy, or the grace period ends.
                          - Never: Only when someone says so.
                          - Immediately: The old name of Directly.
                          - Graciously: The old name of Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: How a workload leaves a cluster that is tainted NoExecute.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: "When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy."
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              placement:
                description: Where to send them.
                properties:
                  clusterAffinities:
                    description: Groups of clusters, tried in order until one fits.
                    items:
                      description: One of several groups of clusters that are tried in order.
                      properties:
                        affinityName:
                          description: Names the group in the binding's status.
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further groups that take, in order, the replicas that do not fit.
                          items:
                            description: >-
                              A group of clusters that takes the replicas that earlier groups have no room
                              for.
                            properties:
                              affinityName:
                                description: Names the group.
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                description: Only these clusters.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Never these clusters.
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: Tests on the Cluster's provider, region and zones.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      Tests with the key provider, region or zone and the operator In or NotIn. All
                                      must hold.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: Tests on the Cluster's labels.
                                properties:
                                  matchExpressions:
                                    description: Further tests on labels.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must have exactly these values.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: >-
                      The clusters to choose from. With neither this nor clusterAffinities, all of
                      them.
                    properties:
                      clusterNames:
                        description: Only these clusters.
                        items:
                          type: string
                        type: array
                      exclude:
                        description: Never these clusters.
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: Tests on the Cluster's provider, region and zones.
                        properties:
                          matchExpressions:
                            description: >-
                              Tests with the key provider, region or zone and the operator In or NotIn. All
                              must hold.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: Tests on the Cluster's labels.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are accepted.
                    items:
                      description: Accepts the taints that it matches.
                      properties:
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                        key:
                          description: The taint's key. Empty, with operator Exists, matches every key.
                          type: string
                        operator:
                          description: Equal, the default, compares values. Exists accepts any value.
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is accepted. Unset means for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared. Without it every cluster runs all of them.
                    properties:
                      replicaDivisionPreference:
                        description: |-
                          How shares are decided. Defaults to Weighted.
                          - Aggregated: Use as few clusters as have room.
                          - Weighted: Share by weight.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: |-
                          Whether each cluster runs all replicas or a share.
                          - Duplicated: Each cluster runs all replicas.
                          - Divided: Each cluster runs a share.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: The weights. Without them all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: |-
                              Weights that follow the clusters' state. Takes precedence over the list.
                              - AvailableReplicas: How many more replicas fit in the cluster.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: Fixed weights. A cluster that no entry matches gets no replicas.
                            items:
                              description: A fixed weight for some clusters.
                              properties:
                                targetCluster:
                                  description: The clusters that each get this weight.
                                  properties:
                                    clusterNames:
                                      description: Only these clusters.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Never these clusters.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: Tests on the Cluster's provider, region and zones.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            Tests with the key provider, region or zone and the operator In or NotIn. All
                                            must hold.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: Tests on the Cluster's labels.
                                      properties:
                                        matchExpressions:
                                          description: Further tests on labels.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: Labels that must have exactly these values.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Their weight.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How widely to spread.
                    items:
                      description: Bounds the number of clusters, regions, zones or providers used.
                      properties:
                        maxGroups:
                          description: The most groups to use.
                          format: int64
                          type: integer
                        minGroups:
                          description: The fewest groups to use. Defaults to 1.
                          format: int64
                          type: integer
                        spreadByField:
                          description: |-
                            What forms a group. Defaults to cluster.
                            - cluster: Each cluster is a group.
                            - region: The cluster's region.
                            - zone: The cluster's zones.
                            - provider: The cluster's provider.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: A cluster label whose values form the groups, instead of a field.
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Use the same clusters as the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: Avoid the clusters of the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preemption:
                default: Never
                description: |-
                  Whether this policy takes templates from policies of lower priority.
                  - Always: It takes the templates that it names.
                  - Never: It claims only unclaimed templates.
                enum:
                - Always
                - Never
                type: string
              preserveResourcesOnDeletion:
                description: Leaves the copies on members when a template is deleted.
                type: boolean
              priority:
                default: 0
                description: Among policies that match an unclaimed template, the highest wins.
                format: int32
                type: integer
              propagateDeps:
                description: Also sends what a template refers to, such as its ConfigMaps and Secrets.
                type: boolean
              resourceSelectors:
                description: The templates to send.
                items:
                  description: "Picks templates of one kind: by name, by labels, or all of them."
                  properties:
                    apiVersion:
                      description: The templates' group and version.
                      type: string
                    kind:
                      description: The templates' kind.
                      type: string
                    labelSelector:
                      description: Picks the templates with these labels.
                      properties:
                        matchExpressions:
                          description: Further tests on labels.
                          items:
                            description: A test on one label or field.
                            properties:
                              key:
                                description: The label or field to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                type: string
                              values:
                                description: What to compare with. Empty for Exists and DoesNotExist.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Picks one template. The label selector is then ignored.
                      type: string
                    namespace:
                      description: Empty means the policy's own namespace or, in a cluster-scoped policy, any.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                minItems: 1
                type: array
              schedulePriority:
                description: How urgently the templates are scheduled.
                properties:
                  priorityClassName:
                    description: The name of the class.
                    type: string
                  priorityClassSource:
                    description: The sort of class. KubePriorityClass is a PriorityClass on the hub.
                    enum:
                    - KubePriorityClass
                    type: string
                required:
                - priorityClassSource
                - priorityClassName
                type: object
              schedulerName:
                default: default-scheduler
                description: The scheduler that places the templates.
                type: string
              suspension:
                description: Holds back changes from members.
                properties:
                  dispatching:
                    description: Holds back changes from every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: Holds back changes from some clusters.
                    properties:
                      clusterNames:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
            required:
            - resourceSelectors
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: overridepolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: OverridePolicy
    listKind: OverridePolicyList
    plural: overridepolicies
    shortNames:
    - op
    singular: overridepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.resourceSelectors
      name: Selectors
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Changes the copies of templates that some clusters get.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What to change, and where.
            properties:
              overrideRules:
                description: The changes, applied in order.
                items:
                  description: Changes for some clusters.
                  properties:
                    overriders:
                      description: The changes.
                      properties:
                        annotationsOverrider:
                          description: Changes to the object's annotations.
                          items:
                            description: Changes labels or annotations.
                            properties:
                              operator:
                                description: |-
                                  Add sets the keys. Replace and remove touch only keys that exist.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                description: The keys and their values.
                                type: object
                            required:
                            - operator
                            - value
                            type: object
                          type: array
                        argsOverrider:
                          description: Changes to a container's arguments.
                          items:
                            description: Changes the command or arguments of one container.
                            properties:
                              containerName:
                                description: The container.
                                type: string
                              operator:
                                description: Add appends the items. Remove drops every equal item.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                description: The items.
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        commandOverrider:
                          description: Changes to a container's command.
                          items:
                            description: Changes the command or arguments of one container.
                            properties:
                              containerName:
                                description: The container.
                                type: string
                              operator:
                                description: Add appends the items. Remove drops every equal item.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                description: The items.
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        fieldOverrider:
                          description: Changes inside a string that holds JSON or YAML.
                          items:
                            description: Changes a JSON or YAML document that is stored in a string.
                            properties:
                              fieldPath:
                                description: A JSON pointer to the string.
                                type: string
                              json:
                                description: Operations on a JSON document.
                                items:
                                  description: One JSON Patch operation on an embedded document.
                                  properties:
                                    operator:
                                      description: |-
                                        What to do there.
                                        - add: Adds a value.
                                        - remove: Removes a value.
                                        - replace: Replaces a value.
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: A JSON pointer into the document.
                                      type: string
                                    value:
                                      description: The new value. Not used by remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - subPath
                                  - operator
                                  type: object
                                type: array
                              yaml:
                                description: Operations on a YAML document.
                                items:
                                  description: One JSON Patch operation on an embedded document.
                                  properties:
                                    operator:
                                      description: |-
                                        What to do there.
                                        - add: Adds a value.
                                        - remove: Removes a value.
                                        - replace: Replaces a value.
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: A JSON pointer into the document.
                                      type: string
                                    value:
                                      description: The new value. Not used by remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - subPath
                                  - operator
                                  type: object
                                type: array
                            required:
                            - fieldPath
                            type: object
                          type: array
                        imageOverrider:
                          description: Changes to container images.
                          items:
                            description: Changes one part of an image reference.
                            properties:
                              component:
                                description: |-
                                  The part to change.
                                  - Registry: The host.
                                  - Repository: The path between host and tag.
                                  - Tag: The tag or digest.
                                enum:
                                - Registry
                                - Repository
                                - Tag
                                type: string
                              operator:
                                description: |-
                                  Add appends to the part, replace sets it and remove clears it.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              predicate:
                                description: Where the image is. Unset means every container of a built-in workload.
                                properties:
                                  path:
                                    description: A JSON pointer to the string.
                                    type: string
                                required:
                                - path
                                type: object
                              value:
                                description: The text to append or set.
                                type: string
                            required:
                            - component
                            - operator
                            type: object
                          type: array
                        labelsOverrider:
                          description: Changes to the object's labels.
                          items:
                            description: Changes labels or annotations.
                            properties:
                              operator:
                                description: |-
                                  Add sets the keys. Replace and remove touch only keys that exist.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                description: The keys and their values.
                                type: object
                            required:
                            - operator
                            - value
                            type: object
                          type: array
                        plaintext:
                          description: JSON Patch operations.
                          items:
                            description: One JSON Patch operation on the manifest.
                            properties:
                              operator:
                                description: |-
                                  What to do there.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              path:
                                description: A JSON pointer to the field.
                                type: string
                              value:
                                description: The new value. Not used by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - path
                            - operator
                            type: object
                          type: array
                      type: object
                    targetCluster:
                      description: The clusters. Unset means all of them.
                      properties:
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - overriders
                  type: object
                type: array
              overriders:
                description: The changes of a single rule. Use overrideRules instead.
                properties:
                  annotationsOverrider:
                    description: Changes to the object's annotations.
                    items:
                      description: Changes labels or annotations.
                      properties:
                        operator:
                          description: |-
                            Add sets the keys. Replace and remove touch only keys that exist.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          description: The keys and their values.
                          type: object
                      required:
                      - operator
                      - value
                      type: object
                    type: array
                  argsOverrider:
                    description: Changes to a container's arguments.
                    items:
                      description: Changes the command or arguments of one container.
                      properties:
                        containerName:
                          description: The container.
                          type: string
                        operator:
                          description: Add appends the items. Remove drops every equal item.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          description: The items.
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  commandOverrider:
                    description: Changes to a container's command.
                    items:
                      description: Changes the command or arguments of one container.
                      properties:
                        containerName:
                          description: The container.
                          type: string
                        operator:
                          description: Add appends the items. Remove drops every equal item.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          description: The items.
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  fieldOverrider:
                    description: Changes inside a string that holds JSON or YAML.
                    items:
                      description: Changes a JSON or YAML document that is stored in a string.
                      properties:
                        fieldPath:
                          description: A JSON pointer to the string.
                          type: string
                        json:
                          description: Operations on a JSON document.
                          items:
                            description: One JSON Patch operation on an embedded document.
                            properties:
                              operator:
                                description: |-
                                  What to do there.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: A JSON pointer into the document.
                                type: string
                              value:
                                description: The new value. Not used by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - subPath
                            - operator
                            type: object
                          type: array
                        yaml:
                          description: Operations on a YAML document.
                          items:
                            description: One JSON Patch operation on an embedded document.
                            properties:
                              operator:
                                description: |-
                                  What to do there.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: A JSON pointer into the document.
                                type: string
                              value:
                                description: The new value. Not used by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - subPath
                            - operator
                            type: object
                          type: array
                      required:
                      - fieldPath
                      type: object
                    type: array
                  imageOverrider:
                    description: Changes to container images.
                    items:
                      description: Changes one part of an image reference.
                      properties:
                        component:
                          description: |-
                            The part to change.
                            - Registry: The host.
                            - Repository: The path between host and tag.
                            - Tag: The tag or digest.
                          enum:
                          - Registry
                          - Repository
                          - Tag
                          type: string
                        operator:
                          description: |-
                            Add appends to the part, replace sets it and remove clears it.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        predicate:
                          description: Where the image is. Unset means every container of a built-in workload.
                          properties:
                            path:
                              description: A JSON pointer to the string.
                              type: string
                          required:
                          - path
                          type: object
                        value:
                          description: The text to append or set.
                          type: string
                      required:
                      - component
                      - operator
                      type: object
                    type: array
                  labelsOverrider:
                    description: Changes to the object's labels.
                    items:
                      description: Changes labels or annotations.
                      properties:
                        operator:
                          description: |-
                            Add sets the keys. Replace and remove touch only keys that exist.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          description: The keys and their values.
                          type: object
                      required:
                      - operator
                      - value
                      type: object
                    type: array
                  plaintext:
                    description: JSON Patch operations.
                    items:
                      description: One JSON Patch operation on the manifest.
                      properties:
                        operator:
                          description: |-
                            What to do there.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        path:
                          description: A JSON pointer to the field.
                          type: string
                        value:
                          description: The new value. Not used by remove.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - path
                      - operator
                      type: object
                    type: array
                type: object
              resourceSelectors:
                description: The templates to change. Without selectors, all of them.
                items:
                  description: "Picks templates of one kind: by name, by labels, or all of them."
                  properties:
                    apiVersion:
                      description: The templates' group and version.
                      type: string
                    kind:
                      description: The templates' kind.
                      type: string
                    labelSelector:
                      description: Picks the templates with these labels.
                      properties:
                        matchExpressions:
                          description: Further tests on labels.
                          items:
                            description: A test on one label or field.
                            properties:
                              key:
                                description: The label or field to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                type: string
                              values:
                                description: What to compare with. Empty for Exists and DoesNotExist.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Picks one template. The label selector is then ignored.
                      type: string
                    namespace:
                      description: Empty means the policy's own namespace or, in a cluster-scoped policy, any.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                type: array
              targetCluster:
                description: The clusters of a single rule. Use overrideRules instead.
                properties:
                  clusterNames:
                    description: Only these clusters.
                    items:
                      type: string
                    type: array
                  exclude:
                    description: Never these clusters.
                    items:
                      type: string
                    type: array
                  fieldSelector:
                    description: Tests on the Cluster's provider, region and zones.
                    properties:
                      matchExpressions:
                        description: >-
                          Tests with the key provider, region or zone and the operator In or NotIn. All
                          must hold.
                        items:
                          description: A test on one label or field.
                          properties:
                            key:
                              description: The label or field to test.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                              type: string
                            values:
                              description: What to compare with. Empty for Exists and DoesNotExist.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                    type: object
                  labelSelector:
                    description: Tests on the Cluster's labels.
                    properties:
                      matchExpressions:
                        description: Further tests on labels.
                        items:
                          description: A test on one label or field.
                          properties:
                            key:
                              description: The label or field to test.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                              type: string
                            values:
                              description: What to compare with. Empty for Exists and DoesNotExist.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusteroverridepolicies.policy.karmada.io
spec:
  group: policy.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterOverridePolicy
    listKind: ClusterOverridePolicyList
    plural: clusteroverridepolicies
    shortNames:
    - cop
    singular: clusteroverridepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.resourceSelectors
      name: Selectors
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Changes the copies of templates that some clusters get.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What to change, and where.
            properties:
              overrideRules:
                description: The changes, applied in order.
                items:
                  description: Changes for some clusters.
                  properties:
                    overriders:
                      description: The changes.
                      properties:
                        annotationsOverrider:
                          description: Changes to the object's annotations.
                          items:
                            description: Changes labels or annotations.
                            properties:
                              operator:
                                description: |-
                                  Add sets the keys. Replace and remove touch only keys that exist.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                description: The keys and their values.
                                type: object
                            required:
                            - operator
                            - value
                            type: object
                          type: array
                        argsOverrider:
                          description: Changes to a container's arguments.
                          items:
                            description: Changes the command or arguments of one container.
                            properties:
                              containerName:
                                description: The container.
                                type: string
                              operator:
                                description: Add appends the items. Remove drops every equal item.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                description: The items.
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        commandOverrider:
                          description: Changes to a container's command.
                          items:
                            description: Changes the command or arguments of one container.
                            properties:
                              containerName:
                                description: The container.
                                type: string
                              operator:
                                description: Add appends the items. Remove drops every equal item.
                                enum:
                                - add
                                - remove
                                type: string
                              value:
                                description: The items.
                                items:
                                  type: string
                                type: array
                            required:
                            - containerName
                            - operator
                            type: object
                          type: array
                        fieldOverrider:
                          description: Changes inside a string that holds JSON or YAML.
                          items:
                            description: Changes a JSON or YAML document that is stored in a string.
                            properties:
                              fieldPath:
                                description: A JSON pointer to the string.
                                type: string
                              json:
                                description: Operations on a JSON document.
                                items:
                                  description: One JSON Patch operation on an embedded document.
                                  properties:
                                    operator:
                                      description: |-
                                        What to do there.
                                        - add: Adds a value.
                                        - remove: Removes a value.
                                        - replace: Replaces a value.
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: A JSON pointer into the document.
                                      type: string
                                    value:
                                      description: The new value. Not used by remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - subPath
                                  - operator
                                  type: object
                                type: array
                              yaml:
                                description: Operations on a YAML document.
                                items:
                                  description: One JSON Patch operation on an embedded document.
                                  properties:
                                    operator:
                                      description: |-
                                        What to do there.
                                        - add: Adds a value.
                                        - remove: Removes a value.
                                        - replace: Replaces a value.
                                      enum:
                                      - add
                                      - remove
                                      - replace
                                      type: string
                                    subPath:
                                      description: A JSON pointer into the document.
                                      type: string
                                    value:
                                      description: The new value. Not used by remove.
                                      x-kubernetes-preserve-unknown-fields: true
                                  required:
                                  - subPath
                                  - operator
                                  type: object
                                type: array
                            required:
                            - fieldPath
                            type: object
                          type: array
                        imageOverrider:
                          description: Changes to container images.
                          items:
                            description: Changes one part of an image reference.
                            properties:
                              component:
                                description: |-
                                  The part to change.
                                  - Registry: The host.
                                  - Repository: The path between host and tag.
                                  - Tag: The tag or digest.
                                enum:
                                - Registry
                                - Repository
                                - Tag
                                type: string
                              operator:
                                description: |-
                                  Add appends to the part, replace sets it and remove clears it.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              predicate:
                                description: Where the image is. Unset means every container of a built-in workload.
                                properties:
                                  path:
                                    description: A JSON pointer to the string.
                                    type: string
                                required:
                                - path
                                type: object
                              value:
                                description: The text to append or set.
                                type: string
                            required:
                            - component
                            - operator
                            type: object
                          type: array
                        labelsOverrider:
                          description: Changes to the object's labels.
                          items:
                            description: Changes labels or annotations.
                            properties:
                              operator:
                                description: |-
                                  Add sets the keys. Replace and remove touch only keys that exist.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              value:
                                additionalProperties:
                                  type: string
                                description: The keys and their values.
                                type: object
                            required:
                            - operator
                            - value
                            type: object
                          type: array
                        plaintext:
                          description: JSON Patch operations.
                          items:
                            description: One JSON Patch operation on the manifest.
                            properties:
                              operator:
                                description: |-
                                  What to do there.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              path:
                                description: A JSON pointer to the field.
                                type: string
                              value:
                                description: The new value. Not used by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - path
                            - operator
                            type: object
                          type: array
                      type: object
                    targetCluster:
                      description: The clusters. Unset means all of them.
                      properties:
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - overriders
                  type: object
                type: array
              overriders:
                description: The changes of a single rule. Use overrideRules instead.
                properties:
                  annotationsOverrider:
                    description: Changes to the object's annotations.
                    items:
                      description: Changes labels or annotations.
                      properties:
                        operator:
                          description: |-
                            Add sets the keys. Replace and remove touch only keys that exist.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          description: The keys and their values.
                          type: object
                      required:
                      - operator
                      - value
                      type: object
                    type: array
                  argsOverrider:
                    description: Changes to a container's arguments.
                    items:
                      description: Changes the command or arguments of one container.
                      properties:
                        containerName:
                          description: The container.
                          type: string
                        operator:
                          description: Add appends the items. Remove drops every equal item.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          description: The items.
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  commandOverrider:
                    description: Changes to a container's command.
                    items:
                      description: Changes the command or arguments of one container.
                      properties:
                        containerName:
                          description: The container.
                          type: string
                        operator:
                          description: Add appends the items. Remove drops every equal item.
                          enum:
                          - add
                          - remove
                          type: string
                        value:
                          description: The items.
                          items:
                            type: string
                          type: array
                      required:
                      - containerName
                      - operator
                      type: object
                    type: array
                  fieldOverrider:
                    description: Changes inside a string that holds JSON or YAML.
                    items:
                      description: Changes a JSON or YAML document that is stored in a string.
                      properties:
                        fieldPath:
                          description: A JSON pointer to the string.
                          type: string
                        json:
                          description: Operations on a JSON document.
                          items:
                            description: One JSON Patch operation on an embedded document.
                            properties:
                              operator:
                                description: |-
                                  What to do there.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: A JSON pointer into the document.
                                type: string
                              value:
                                description: The new value. Not used by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - subPath
                            - operator
                            type: object
                          type: array
                        yaml:
                          description: Operations on a YAML document.
                          items:
                            description: One JSON Patch operation on an embedded document.
                            properties:
                              operator:
                                description: |-
                                  What to do there.
                                  - add: Adds a value.
                                  - remove: Removes a value.
                                  - replace: Replaces a value.
                                enum:
                                - add
                                - remove
                                - replace
                                type: string
                              subPath:
                                description: A JSON pointer into the document.
                                type: string
                              value:
                                description: The new value. Not used by remove.
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                            - subPath
                            - operator
                            type: object
                          type: array
                      required:
                      - fieldPath
                      type: object
                    type: array
                  imageOverrider:
                    description: Changes to container images.
                    items:
                      description: Changes one part of an image reference.
                      properties:
                        component:
                          description: |-
                            The part to change.
                            - Registry: The host.
                            - Repository: The path between host and tag.
                            - Tag: The tag or digest.
                          enum:
                          - Registry
                          - Repository
                          - Tag
                          type: string
                        operator:
                          description: |-
                            Add appends to the part, replace sets it and remove clears it.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        predicate:
                          description: Where the image is. Unset means every container of a built-in workload.
                          properties:
                            path:
                              description: A JSON pointer to the string.
                              type: string
                          required:
                          - path
                          type: object
                        value:
                          description: The text to append or set.
                          type: string
                      required:
                      - component
                      - operator
                      type: object
                    type: array
                  labelsOverrider:
                    description: Changes to the object's labels.
                    items:
                      description: Changes labels or annotations.
                      properties:
                        operator:
                          description: |-
                            Add sets the keys. Replace and remove touch only keys that exist.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        value:
                          additionalProperties:
                            type: string
                          description: The keys and their values.
                          type: object
                      required:
                      - operator
                      - value
                      type: object
                    type: array
                  plaintext:
                    description: JSON Patch operations.
                    items:
                      description: One JSON Patch operation on the manifest.
                      properties:
                        operator:
                          description: |-
                            What to do there.
                            - add: Adds a value.
                            - remove: Removes a value.
                            - replace: Replaces a value.
                          enum:
                          - add
                          - remove
                          - replace
                          type: string
                        path:
                          description: A JSON pointer to the field.
                          type: string
                        value:
                          description: The new value. Not used by remove.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - path
                      - operator
                      type: object
                    type: array
                type: object
              resourceSelectors:
                description: The templates to change. Without selectors, all of them.
                items:
                  description: "Picks templates of one kind: by name, by labels, or all of them."
                  properties:
                    apiVersion:
                      description: The templates' group and version.
                      type: string
                    kind:
                      description: The templates' kind.
                      type: string
                    labelSelector:
                      description: Picks the templates with these labels.
                      properties:
                        matchExpressions:
                          description: Further tests on labels.
                          items:
                            description: A test on one label or field.
                            properties:
                              key:
                                description: The label or field to test.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                type: string
                              values:
                                description: What to compare with. Empty for Exists and DoesNotExist.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: Picks one template. The label selector is then ignored.
                      type: string
                    namespace:
                      description: Empty means the policy's own namespace or, in a cluster-scoped policy, any.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  type: object
                type: array
              targetCluster:
                description: The clusters of a single rule. Use overrideRules instead.
                properties:
                  clusterNames:
                    description: Only these clusters.
                    items:
                      type: string
                    type: array
                  exclude:
                    description: Never these clusters.
                    items:
                      type: string
                    type: array
                  fieldSelector:
                    description: Tests on the Cluster's provider, region and zones.
                    properties:
                      matchExpressions:
                        description: >-
                          Tests with the key provider, region or zone and the operator In or NotIn. All
                          must hold.
                        items:
                          description: A test on one label or field.
                          properties:
                            key:
                              description: The label or field to test.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                              type: string
                            values:
                              description: What to compare with. Empty for Exists and DoesNotExist.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                    type: object
                  labelSelector:
                    description: Tests on the Cluster's labels.
                    properties:
                      matchExpressions:
                        description: Further tests on labels.
                        items:
                          description: A test on one label or field.
                          properties:
                            key:
                              description: The label or field to test.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                              type: string
                            values:
                              description: What to compare with. Empty for Exists and DoesNotExist.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcebindings.work.karmada.io
spec:
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceBinding
    listKind: ResourceBindingList
    plural: resourcebindings
    shortNames:
    - rb
    singular: resourcebinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].status
      name: FullyApplied
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.replicas
      name: Replicas
      priority: 1
      type: integer
    - jsonPath: .spec.clusters
      name: Clusters
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].reason
      name: Scheduling
      priority: 1
      type: string
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Ties one template to the clusters chosen for it.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The template, its policy's settings and the clusters chosen.
            properties:
              clusters:
                description: The clusters that the scheduler chose.
                items:
                  description: A chosen cluster.
                  properties:
                    components:
                      description: >-
                        The replicas of each component, if the workload has several and they go to one
                        cluster together.
                      items:
                        description: The replicas that one component runs in a chosen cluster.
                        properties:
                          name:
                            description: Its name in spec.components.
                            type: string
                          replicas:
                            description: Its replicas there.
                            format: int32
                            type: integer
                        required:
                        - name
                        - replicas
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    replicas:
                      description: The replicas it runs.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              components:
                description: The parts of a workload that has several pod templates.
                items:
                  description: One part of a workload that has several pod templates.
                  properties:
                    name:
                      description: Unique within the workload.
                      maxLength: 32
                      type: string
                    replicaRequirements:
                      description: What one of them needs.
                      properties:
                        nodeClaim:
                          description: The nodes it can run on.
                          properties:
                            hardNodeAffinity:
                              description: The pod's required node affinity.
                              properties:
                                nodeSelectorTerms:
                                  description: The alternatives.
                                  items:
                                    description: Tests on a node that must all hold.
                                    properties:
                                      matchExpressions:
                                        description: Tests on its labels.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchFields:
                                        description: Tests on its fields.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                              required:
                              - nodeSelectorTerms
                              type: object
                              x-kubernetes-map-type: atomic
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: Labels that the node must have.
                              type: object
                            tolerations:
                              description: The node taints that are accepted.
                              items:
                                description: Accepts the taints that it matches.
                                properties:
                                  effect:
                                    description: The taint's effect. Empty matches every effect.
                                    type: string
                                  key:
                                    description: The taint's key. Empty, with operator Exists, matches every key.
                                    type: string
                                  operator:
                                    description: Equal, the default, compares values. Exists accepts any value.
                                    type: string
                                  tolerationSeconds:
                                    description: How long a NoExecute taint is accepted. Unset means for ever.
                                    format: int64
                                    type: integer
                                  value:
                                    description: The taint's value.
                                    type: string
                                type: object
                              type: array
                          type: object
                        priorityClassName:
                          description: Its pod priority class.
                          type: string
                        resourceRequest:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The resources it requests.
                          type: object
                      type: object
                    replicas:
                      description: How many replicas of it there are.
                      format: int32
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
              conflictResolution:
                default: Abort
                description: |-
                  What to do when a member already has an unmanaged object of the same name.
                  - Abort: Leave it and report a failure.
                  - Overwrite: Take it over.
                enum:
                - Abort
                - Overwrite
                type: string
              failover:
                description: When and how the workload moves to another cluster.
                properties:
                  application:
                    description: Moves a workload that stays unhealthy.
                    properties:
                      decisionConditions:
                        description: When to move.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: How long it may stay unhealthy.
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: The longest that a graceful purge waits. Defaults to 600.
                        format: int32
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: |-
                          When the old copy is deleted.
                          - Directly: Before the new copy starts.
                          - Gracefully: Once the new copy is healthy, or the grace period ends.
                          - Never: Only when someone says so.
                          - Immediately: The old name of Directly.
                          - Graciously: The old name of Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: How a workload leaves a cluster that is tainted NoExecute.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: "When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy."
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              gracefulEvictionTasks:
                description: The clusters being left.
                items:
                  description: Keeps a workload in a cluster that it is leaving.
                  properties:
                    clustersBeforeFailover:
                      description: The clusters in use before the eviction.
                      items:
                        type: string
                      type: array
                    creationTimestamp:
                      description: When the grace period began.
                      format: date-time
                      type: string
                    fromCluster:
                      description: The cluster being left.
                      type: string
                    gracePeriodSeconds:
                      description: The longest that the copy is kept.
                      format: int32
                      type: integer
                    message:
                      description: The cause, for people.
                      maxLength: 1024
                      type: string
                    preservedLabelState:
                      additionalProperties:
                        type: string
                      description: Labels to put on the new copy.
                      type: object
                    producer:
                      description: The controller that began the eviction.
                      type: string
                    purgeMode:
                      description: |-
                        When the copy there is deleted.
                        - Directly: Before the new copy starts.
                        - Gracefully: Once the new copy is healthy, or the grace period ends.
                        - Never: Only when someone says so.
                        - Immediately: The old name of Directly.
                        - Graciously: The old name of Gracefully.
                      enum:
                      - Directly
                      - Gracefully
                      - Never
                      - Immediately
                      - Graciously
                      type: string
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 32
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    replicas:
                      description: The replicas it ran.
                      format: int32
                      type: integer
                    suppressDeletion:
                      description: True keeps the copy and false deletes it, whatever the grace period.
                      type: boolean
                  required:
                  - fromCluster
                  - reason
                  - producer
                  type: object
                type: array
              placement:
                description: The policy's placement. Unset when only other bindings need the template.
                properties:
                  clusterAffinities:
                    description: Groups of clusters, tried in order until one fits.
                    items:
                      description: One of several groups of clusters that are tried in order.
                      properties:
                        affinityName:
                          description: Names the group in the binding's status.
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further groups that take, in order, the replicas that do not fit.
                          items:
                            description: >-
                              A group of clusters that takes the replicas that earlier groups have no room
                              for.
                            properties:
                              affinityName:
                                description: Names the group.
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                description: Only these clusters.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Never these clusters.
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: Tests on the Cluster's provider, region and zones.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      Tests with the key provider, region or zone and the operator In or NotIn. All
                                      must hold.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: Tests on the Cluster's labels.
                                properties:
                                  matchExpressions:
                                    description: Further tests on labels.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must have exactly these values.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: >-
                      The clusters to choose from. With neither this nor clusterAffinities, all of
                      them.
                    properties:
                      clusterNames:
                        description: Only these clusters.
                        items:
                          type: string
                        type: array
                      exclude:
                        description: Never these clusters.
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: Tests on the Cluster's provider, region and zones.
                        properties:
                          matchExpressions:
                            description: >-
                              Tests with the key provider, region or zone and the operator In or NotIn. All
                              must hold.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: Tests on the Cluster's labels.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are accepted.
                    items:
                      description: Accepts the taints that it matches.
                      properties:
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                        key:
                          description: The taint's key. Empty, with operator Exists, matches every key.
                          type: string
                        operator:
                          description: Equal, the default, compares values. Exists accepts any value.
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is accepted. Unset means for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared. Without it every cluster runs all of them.
                    properties:
                      replicaDivisionPreference:
                        description: |-
                          How shares are decided. Defaults to Weighted.
                          - Aggregated: Use as few clusters as have room.
                          - Weighted: Share by weight.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: |-
                          Whether each cluster runs all replicas or a share.
                          - Duplicated: Each cluster runs all replicas.
                          - Divided: Each cluster runs a share.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: The weights. Without them all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: |-
                              Weights that follow the clusters' state. Takes precedence over the list.
                              - AvailableReplicas: How many more replicas fit in the cluster.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: Fixed weights. A cluster that no entry matches gets no replicas.
                            items:
                              description: A fixed weight for some clusters.
                              properties:
                                targetCluster:
                                  description: The clusters that each get this weight.
                                  properties:
                                    clusterNames:
                                      description: Only these clusters.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Never these clusters.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: Tests on the Cluster's provider, region and zones.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            Tests with the key provider, region or zone and the operator In or NotIn. All
                                            must hold.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: Tests on the Cluster's labels.
                                      properties:
                                        matchExpressions:
                                          description: Further tests on labels.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: Labels that must have exactly these values.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Their weight.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How widely to spread.
                    items:
                      description: Bounds the number of clusters, regions, zones or providers used.
                      properties:
                        maxGroups:
                          description: The most groups to use.
                          format: int64
                          type: integer
                        minGroups:
                          description: The fewest groups to use. Defaults to 1.
                          format: int64
                          type: integer
                        spreadByField:
                          description: |-
                            What forms a group. Defaults to cluster.
                            - cluster: Each cluster is a group.
                            - region: The cluster's region.
                            - zone: The cluster's zones.
                            - provider: The cluster's provider.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: A cluster label whose values form the groups, instead of a field.
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Use the same clusters as the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: Avoid the clusters of the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preserveResourcesOnDeletion:
                description: Leaves the copies on members when the binding is deleted.
                type: boolean
              propagateDeps:
                description: Also sends what the template refers to.
                type: boolean
              replicaRequirements:
                description: What one replica needs.
                properties:
                  namespace:
                    description: The namespace whose quota it uses.
                    type: string
                  nodeClaim:
                    description: The nodes it can run on.
                    properties:
                      hardNodeAffinity:
                        description: The pod's required node affinity.
                        properties:
                          nodeSelectorTerms:
                            description: The alternatives.
                            items:
                              description: Tests on a node that must all hold.
                              properties:
                                matchExpressions:
                                  description: Tests on its labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: Tests on its fields.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Labels that the node must have.
                        type: object
                      tolerations:
                        description: The node taints that are accepted.
                        items:
                          description: Accepts the taints that it matches.
                          properties:
                            effect:
                              description: The taint's effect. Empty matches every effect.
                              type: string
                            key:
                              description: The taint's key. Empty, with operator Exists, matches every key.
                              type: string
                            operator:
                              description: Equal, the default, compares values. Exists accepts any value.
                              type: string
                            tolerationSeconds:
                              description: How long a NoExecute taint is accepted. Unset means for ever.
                              format: int64
                              type: integer
                            value:
                              description: The taint's value.
                              type: string
                          type: object
                        type: array
                    type: object
                  priorityClassName:
                    description: Its pod priority class.
                    type: string
                  resourceRequest:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The resources it requests.
                    type: object
                type: object
              replicas:
                description: How many replicas the template asks for.
                format: int32
                type: integer
              requiredBy:
                description: The bindings that depend on this template, with their clusters.
                items:
                  description: A binding that depends on this one's template.
                  properties:
                    clusters:
                      description: Its clusters.
                      items:
                        description: A chosen cluster.
                        properties:
                          components:
                            description: >-
                              The replicas of each component, if the workload has several and they go to one
                              cluster together.
                            items:
                              description: The replicas that one component runs in a chosen cluster.
                              properties:
                                name:
                                  description: Its name in spec.components.
                                  type: string
                                replicas:
                                  description: Its replicas there.
                                  format: int32
                                  type: integer
                              required:
                              - name
                              - replicas
                              type: object
                            type: array
                          name:
                            description: Its name.
                            type: string
                          replicas:
                            description: The replicas it runs.
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              rescheduleTriggeredAt:
                description: A time later than status.lastScheduledTime asks for scheduling from scratch.
                format: date-time
                type: string
              resource:
                description: The template.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Empty for a cluster-scoped template.
                    type: string
                  replicas:
                    description: Kept from v1alpha1. Has no effect.
                    format: int32
                    type: integer
                  resourcePerReplicas:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: Kept from v1alpha1. Has no effect.
                    type: object
                  resourceVersion:
                    description: Its version when it last changed in a way that matters.
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              schedulePriority:
                description: How urgently the binding is scheduled.
                properties:
                  priority:
                    default: 0
                    description: Higher goes first.
                    format: int32
                    type: integer
                type: object
              schedulerName:
                description: The scheduler that chooses the clusters.
                type: string
              suspension:
                description: Holds back scheduling or changes.
                properties:
                  dispatching:
                    description: Holds back changes from every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: Holds back changes from some clusters.
                    properties:
                      clusterNames:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                  scheduling:
                    description: Keeps the scheduler away.
                    type: boolean
                type: object
              workloadAffinityGroups:
                description: The groups that the workload stays with or away from.
                properties:
                  affinityGroup:
                    description: The group whose clusters it shares.
                    type: string
                  antiAffinityGroup:
                    description: The group whose clusters it avoids.
                    type: string
                type: object
            required:
            - resource
            type: object
          status:
            description: How scheduling went, and the state in each cluster.
            properties:
              aggregatedStatus:
                description: The state in each cluster, sorted by cluster.
                items:
                  description: The state of the template's copy in one cluster.
                  properties:
                    applied:
                      description: Whether the copy was written.
                      type: boolean
                    appliedMessage:
                      description: Why it was not.
                      type: string
                    clusterName:
                      description: The cluster.
                      type: string
                    health:
                      description: |-
                        Whether the copy works.
                        - Healthy: It works.
                        - Unhealthy: It does not work, or not yet.
                        - Unknown: Nobody can tell.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    status:
                      description: The status that the copy reports.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterName
                  type: object
                type: array
              conditions:
                description: Scheduled and FullyApplied, and Rendered while rendering fails.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              lastScheduledTime:
                description: When scheduling last succeeded.
                format: date-time
                type: string
              schedulerObservedGeneration:
                description: The generation that the scheduler last handled.
                format: int64
                type: integer
              schedulerObservingAffinityName:
                description: The entry of clusterAffinities in use.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].status
      name: FullyApplied
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.replicas
      name: Replicas
      priority: 1
      type: integer
    - jsonPath: .spec.clusters
      name: Clusters
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].reason
      name: Scheduling
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: "use v1alpha2: spec.resource.replicas and resourcePerReplicas are stored but have no effect"
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Ties one template to the clusters chosen for it.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The template, its policy's settings and the clusters chosen.
            properties:
              clusters:
                description: The clusters that the scheduler chose.
                items:
                  description: A chosen cluster.
                  properties:
                    components:
                      description: >-
                        The replicas of each component, if the workload has several and they go to one
                        cluster together.
                      items:
                        description: The replicas that one component runs in a chosen cluster.
                        properties:
                          name:
                            description: Its name in spec.components.
                            type: string
                          replicas:
                            description: Its replicas there.
                            format: int32
                            type: integer
                        required:
                        - name
                        - replicas
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    replicas:
                      description: The replicas it runs.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              components:
                description: The parts of a workload that has several pod templates.
                items:
                  description: One part of a workload that has several pod templates.
                  properties:
                    name:
                      description: Unique within the workload.
                      maxLength: 32
                      type: string
                    replicaRequirements:
                      description: What one of them needs.
                      properties:
                        nodeClaim:
                          description: The nodes it can run on.
                          properties:
                            hardNodeAffinity:
                              description: The pod's required node affinity.
                              properties:
                                nodeSelectorTerms:
                                  description: The alternatives.
                                  items:
                                    description: Tests on a node that must all hold.
                                    properties:
                                      matchExpressions:
                                        description: Tests on its labels.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchFields:
                                        description: Tests on its fields.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                              required:
                              - nodeSelectorTerms
                              type: object
                              x-kubernetes-map-type: atomic
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: Labels that the node must have.
                              type: object
                            tolerations:
                              description: The node taints that are accepted.
                              items:
                                description: Accepts the taints that it matches.
                                properties:
                                  effect:
                                    description: The taint's effect. Empty matches every effect.
                                    type: string
                                  key:
                                    description: The taint's key. Empty, with operator Exists, matches every key.
                                    type: string
                                  operator:
                                    description: Equal, the default, compares values. Exists accepts any value.
                                    type: string
                                  tolerationSeconds:
                                    description: How long a NoExecute taint is accepted. Unset means for ever.
                                    format: int64
                                    type: integer
                                  value:
                                    description: The taint's value.
                                    type: string
                                type: object
                              type: array
                          type: object
                        priorityClassName:
                          description: Its pod priority class.
                          type: string
                        resourceRequest:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The resources it requests.
                          type: object
                      type: object
                    replicas:
                      description: How many replicas of it there are.
                      format: int32
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
              conflictResolution:
                default: Abort
                description: |-
                  What to do when a member already has an unmanaged object of the same name.
                  - Abort: Leave it and report a failure.
                  - Overwrite: Take it over.
                enum:
                - Abort
                - Overwrite
                type: string
              failover:
                description: When and how the workload moves to another cluster.
                properties:
                  application:
                    description: Moves a workload that stays unhealthy.
                    properties:
                      decisionConditions:
                        description: When to move.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: How long it may stay unhealthy.
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: The longest that a graceful purge waits. Defaults to 600.
                        format: int32
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: |-
                          When the old copy is deleted.
                          - Directly: Before the new copy starts.
                          - Gracefully: Once the new copy is healthy, or the grace period ends.
                          - Never: Only when someone says so.
                          - Immediately: The old name of Directly.
                          - Graciously: The old name of Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: How a workload leaves a cluster that is tainted NoExecute.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: "When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy."
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              gracefulEvictionTasks:
                description: The clusters being left.
                items:
                  description: Keeps a workload in a cluster that it is leaving.
                  properties:
                    clustersBeforeFailover:
                      description: The clusters in use before the eviction.
                      items:
                        type: string
                      type: array
                    creationTimestamp:
                      description: When the grace period began.
                      format: date-time
                      type: string
                    fromCluster:
                      description: The cluster being left.
                      type: string
                    gracePeriodSeconds:
                      description: The longest that the copy is kept.
                      format: int32
                      type: integer
                    message:
                      description: The cause, for people.
                      maxLength: 1024
                      type: string
                    preservedLabelState:
                      additionalProperties:
                        type: string
                      description: Labels to put on the new copy.
                      type: object
                    producer:
                      description: The controller that began the eviction.
                      type: string
                    purgeMode:
                      description: |-
                        When the copy there is deleted.
                        - Directly: Before the new copy starts.
                        - Gracefully: Once the new copy is healthy, or the grace period ends.
                        - Never: Only when someone says so.
                        - Immediately: The old name of Directly.
                        - Graciously: The old name of Gracefully.
                      enum:
                      - Directly
                      - Gracefully
                      - Never
                      - Immediately
                      - Graciously
                      type: string
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 32
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    replicas:
                      description: The replicas it ran.
                      format: int32
                      type: integer
                    suppressDeletion:
                      description: True keeps the copy and false deletes it, whatever the grace period.
                      type: boolean
                  required:
                  - fromCluster
                  - reason
                  - producer
                  type: object
                type: array
              placement:
                description: The policy's placement. Unset when only other bindings need the template.
                properties:
                  clusterAffinities:
                    description: Groups of clusters, tried in order until one fits.
                    items:
                      description: One of several groups of clusters that are tried in order.
                      properties:
                        affinityName:
                          description: Names the group in the binding's status.
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further groups that take, in order, the replicas that do not fit.
                          items:
                            description: >-
                              A group of clusters that takes the replicas that earlier groups have no room
                              for.
                            properties:
                              affinityName:
                                description: Names the group.
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                description: Only these clusters.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Never these clusters.
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: Tests on the Cluster's provider, region and zones.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      Tests with the key provider, region or zone and the operator In or NotIn. All
                                      must hold.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: Tests on the Cluster's labels.
                                properties:
                                  matchExpressions:
                                    description: Further tests on labels.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must have exactly these values.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: >-
                      The clusters to choose from. With neither this nor clusterAffinities, all of
                      them.
                    properties:
                      clusterNames:
                        description: Only these clusters.
                        items:
                          type: string
                        type: array
                      exclude:
                        description: Never these clusters.
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: Tests on the Cluster's provider, region and zones.
                        properties:
                          matchExpressions:
                            description: >-
                              Tests with the key provider, region or zone and the operator In or NotIn. All
                              must hold.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: Tests on the Cluster's labels.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are accepted.
                    items:
                      description: Accepts the taints that it matches.
                      properties:
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                        key:
                          description: The taint's key. Empty, with operator Exists, matches every key.
                          type: string
                        operator:
                          description: Equal, the default, compares values. Exists accepts any value.
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is accepted. Unset means for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared. Without it every cluster runs all of them.
                    properties:
                      replicaDivisionPreference:
                        description: |-
                          How shares are decided. Defaults to Weighted.
                          - Aggregated: Use as few clusters as have room.
                          - Weighted: Share by weight.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: |-
                          Whether each cluster runs all replicas or a share.
                          - Duplicated: Each cluster runs all replicas.
                          - Divided: Each cluster runs a share.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: The weights. Without them all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: |-
                              Weights that follow the clusters' state. Takes precedence over the list.
                              - AvailableReplicas: How many more replicas fit in the cluster.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: Fixed weights. A cluster that no entry matches gets no replicas.
                            items:
                              description: A fixed weight for some clusters.
                              properties:
                                targetCluster:
                                  description: The clusters that each get this weight.
                                  properties:
                                    clusterNames:
                                      description: Only these clusters.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Never these clusters.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: Tests on the Cluster's provider, region and zones.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            Tests with the key provider, region or zone and the operator In or NotIn. All
                                            must hold.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: Tests on the Cluster's labels.
                                      properties:
                                        matchExpressions:
                                          description: Further tests on labels.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: Labels that must have exactly these values.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Their weight.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How widely to spread.
                    items:
                      description: Bounds the number of clusters, regions, zones or providers used.
                      properties:
                        maxGroups:
                          description: The most groups to use.
                          format: int64
                          type: integer
                        minGroups:
                          description: The fewest groups to use. Defaults to 1.
                          format: int64
                          type: integer
                        spreadByField:
                          description: |-
                            What forms a group. Defaults to cluster.
                            - cluster: Each cluster is a group.
                            - region: The cluster's region.
                            - zone: The cluster's zones.
                            - provider: The cluster's provider.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: A cluster label whose values form the groups, instead of a field.
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Use the same clusters as the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: Avoid the clusters of the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preserveResourcesOnDeletion:
                description: Leaves the copies on members when the binding is deleted.
                type: boolean
              propagateDeps:
                description: Also sends what the template refers to.
                type: boolean
              replicaRequirements:
                description: What one replica needs.
                properties:
                  namespace:
                    description: The namespace whose quota it uses.
                    type: string
                  nodeClaim:
                    description: The nodes it can run on.
                    properties:
                      hardNodeAffinity:
                        description: The pod's required node affinity.
                        properties:
                          nodeSelectorTerms:
                            description: The alternatives.
                            items:
                              description: Tests on a node that must all hold.
                              properties:
                                matchExpressions:
                                  description: Tests on its labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: Tests on its fields.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Labels that the node must have.
                        type: object
                      tolerations:
                        description: The node taints that are accepted.
                        items:
                          description: Accepts the taints that it matches.
                          properties:
                            effect:
                              description: The taint's effect. Empty matches every effect.
                              type: string
                            key:
                              description: The taint's key. Empty, with operator Exists, matches every key.
                              type: string
                            operator:
                              description: Equal, the default, compares values. Exists accepts any value.
                              type: string
                            tolerationSeconds:
                              description: How long a NoExecute taint is accepted. Unset means for ever.
                              format: int64
                              type: integer
                            value:
                              description: The taint's value.
                              type: string
                          type: object
                        type: array
                    type: object
                  priorityClassName:
                    description: Its pod priority class.
                    type: string
                  resourceRequest:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The resources it requests.
                    type: object
                type: object
              replicas:
                description: How many replicas the template asks for.
                format: int32
                type: integer
              requiredBy:
                description: The bindings that depend on this template, with their clusters.
                items:
                  description: A binding that depends on this one's template.
                  properties:
                    clusters:
                      description: Its clusters.
                      items:
                        description: A chosen cluster.
                        properties:
                          components:
                            description: >-
                              The replicas of each component, if the workload has several and they go to one
                              cluster together.
                            items:
                              description: The replicas that one component runs in a chosen cluster.
                              properties:
                                name:
                                  description: Its name in spec.components.
                                  type: string
                                replicas:
                                  description: Its replicas there.
                                  format: int32
                                  type: integer
                              required:
                              - name
                              - replicas
                              type: object
                            type: array
                          name:
                            description: Its name.
                            type: string
                          replicas:
                            description: The replicas it runs.
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              rescheduleTriggeredAt:
                description: A time later than status.lastScheduledTime asks for scheduling from scratch.
                format: date-time
                type: string
              resource:
                description: The template.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Empty for a cluster-scoped template.
                    type: string
                  replicas:
                    description: Kept from v1alpha1. Has no effect.
                    format: int32
                    type: integer
                  resourcePerReplicas:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: Kept from v1alpha1. Has no effect.
                    type: object
                  resourceVersion:
                    description: Its version when it last changed in a way that matters.
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              schedulePriority:
                description: How urgently the binding is scheduled.
                properties:
                  priority:
                    default: 0
                    description: Higher goes first.
                    format: int32
                    type: integer
                type: object
              schedulerName:
                description: The scheduler that chooses the clusters.
                type: string
              suspension:
                description: Holds back scheduling or changes.
                properties:
                  dispatching:
                    description: Holds back changes from every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: Holds back changes from some clusters.
                    properties:
                      clusterNames:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                  scheduling:
                    description: Keeps the scheduler away.
                    type: boolean
                type: object
              workloadAffinityGroups:
                description: The groups that the workload stays with or away from.
                properties:
                  affinityGroup:
                    description: The group whose clusters it shares.
                    type: string
                  antiAffinityGroup:
                    description: The group whose clusters it avoids.
                    type: string
                type: object
            required:
            - resource
            type: object
          status:
            description: How scheduling went, and the state in each cluster.
            properties:
              aggregatedStatus:
                description: The state in each cluster, sorted by cluster.
                items:
                  description: The state of the template's copy in one cluster.
                  properties:
                    applied:
                      description: Whether the copy was written.
                      type: boolean
                    appliedMessage:
                      description: Why it was not.
                      type: string
                    clusterName:
                      description: The cluster.
                      type: string
                    health:
                      description: |-
                        Whether the copy works.
                        - Healthy: It works.
                        - Unhealthy: It does not work, or not yet.
                        - Unknown: Nobody can tell.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    status:
                      description: The status that the copy reports.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterName
                  type: object
                type: array
              conditions:
                description: Scheduled and FullyApplied, and Rendered while rendering fails.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              lastScheduledTime:
                description: When scheduling last succeeded.
                format: date-time
                type: string
              schedulerObservedGeneration:
                description: The generation that the scheduler last handled.
                format: int64
                type: integer
              schedulerObservingAffinityName:
                description: The entry of clusterAffinities in use.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterresourcebindings.work.karmada.io
spec:
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: ClusterResourceBinding
    listKind: ClusterResourceBindingList
    plural: clusterresourcebindings
    shortNames:
    - crb
    singular: clusterresourcebinding
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].status
      name: FullyApplied
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.replicas
      name: Replicas
      priority: 1
      type: integer
    - jsonPath: .spec.clusters
      name: Clusters
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].reason
      name: Scheduling
      priority: 1
      type: string
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Ties one template to the clusters chosen for it.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The template, its policy's settings and the clusters chosen.
            properties:
              clusters:
                description: The clusters that the scheduler chose.
                items:
                  description: A chosen cluster.
                  properties:
                    components:
                      description: >-
                        The replicas of each component, if the workload has several and they go to one
                        cluster together.
                      items:
                        description: The replicas that one component runs in a chosen cluster.
                        properties:
                          name:
                            description: Its name in spec.components.
                            type: string
                          replicas:
                            description: Its replicas there.
                            format: int32
                            type: integer
                        required:
                        - name
                        - replicas
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    replicas:
                      description: The replicas it runs.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              components:
                description: The parts of a workload that has several pod templates.
                items:
                  description: One part of a workload that has several pod templates.
                  properties:
                    name:
                      description: Unique within the workload.
                      maxLength: 32
                      type: string
                    replicaRequirements:
                      description: What one of them needs.
                      properties:
                        nodeClaim:
                          description: The nodes it can run on.
                          properties:
                            hardNodeAffinity:
                              description: The pod's required node affinity.
                              properties:
                                nodeSelectorTerms:
                                  description: The alternatives.
                                  items:
                                    description: Tests on a node that must all hold.
                                    properties:
                                      matchExpressions:
                                        description: Tests on its labels.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchFields:
                                        description: Tests on its fields.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                              required:
                              - nodeSelectorTerms
                              type: object
                              x-kubernetes-map-type: atomic
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: Labels that the node must have.
                              type: object
                            tolerations:
                              description: The node taints that are accepted.
                              items:
                                description: Accepts the taints that it matches.
                                properties:
                                  effect:
                                    description: The taint's effect. Empty matches every effect.
                                    type: string
                                  key:
                                    description: The taint's key. Empty, with operator Exists, matches every key.
                                    type: string
                                  operator:
                                    description: Equal, the default, compares values. Exists accepts any value.
                                    type: string
                                  tolerationSeconds:
                                    description: How long a NoExecute taint is accepted. Unset means for ever.
                                    format: int64
                                    type: integer
                                  value:
                                    description: The taint's value.
                                    type: string
                                type: object
                              type: array
                          type: object
                        priorityClassName:
                          description: Its pod priority class.
                          type: string
                        resourceRequest:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The resources it requests.
                          type: object
                      type: object
                    replicas:
                      description: How many replicas of it there are.
                      format: int32
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
              conflictResolution:
                default: Abort
                description: |-
                  What to do when a member already has an unmanaged object of the same name.
                  - Abort: Leave it and report a failure.
                  - Overwrite: Take it over.
                enum:
                - Abort
                - Overwrite
                type: string
              failover:
                description: When and how the workload moves to another cluster.
                properties:
                  application:
                    description: Moves a workload that stays unhealthy.
                    properties:
                      decisionConditions:
                        description: When to move.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: How long it may stay unhealthy.
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: The longest that a graceful purge waits. Defaults to 600.
                        format: int32
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: |-
                          When the old copy is deleted.
                          - Directly: Before the new copy starts.
                          - Gracefully: Once the new copy is healthy, or the grace period ends.
                          - Never: Only when someone says so.
                          - Immediately: The old name of Directly.
                          - Graciously: The old name of Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: How a workload leaves a cluster that is tainted NoExecute.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: "When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy."
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              gracefulEvictionTasks:
                description: The clusters being left.
                items:
                  description: Keeps a workload in a cluster that it is leaving.
                  properties:
                    clustersBeforeFailover:
                      description: The clusters in use before the eviction.
                      items:
                        type: string
                      type: array
                    creationTimestamp:
                      description: When the grace period began.
                      format: date-time
                      type: string
                    fromCluster:
                      description: The cluster being left.
                      type: string
                    gracePeriodSeconds:
                      description: The longest that the copy is kept.
                      format: int32
                      type: integer
                    message:
                      description: The cause, for people.
                      maxLength: 1024
                      type: string
                    preservedLabelState:
                      additionalProperties:
                        type: string
                      description: Labels to put on the new copy.
                      type: object
                    producer:
                      description: The controller that began the eviction.
                      type: string
                    purgeMode:
                      description: |-
                        When the copy there is deleted.
                        - Directly: Before the new copy starts.
                        - Gracefully: Once the new copy is healthy, or the grace period ends.
                        - Never: Only when someone says so.
                        - Immediately: The old name of Directly.
                        - Graciously: The old name of Gracefully.
                      enum:
                      - Directly
                      - Gracefully
                      - Never
                      - Immediately
                      - Graciously
                      type: string
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 32
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    replicas:
                      description: The replicas it ran.
                      format: int32
                      type: integer
                    suppressDeletion:
                      description: True keeps the copy and false deletes it, whatever the grace period.
                      type: boolean
                  required:
                  - fromCluster
                  - reason
                  - producer
                  type: object
                type: array
              placement:
                description: The policy's placement. Unset when only other bindings need the template.
                properties:
                  clusterAffinities:
                    description: Groups of clusters, tried in order until one fits.
                    items:
                      description: One of several groups of clusters that are tried in order.
                      properties:
                        affinityName:
                          description: Names the group in the binding's status.
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further groups that take, in order, the replicas that do not fit.
                          items:
                            description: >-
                              A group of clusters that takes the replicas that earlier groups have no room
                              for.
                            properties:
                              affinityName:
                                description: Names the group.
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                description: Only these clusters.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Never these clusters.
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: Tests on the Cluster's provider, region and zones.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      Tests with the key provider, region or zone and the operator In or NotIn. All
                                      must hold.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: Tests on the Cluster's labels.
                                properties:
                                  matchExpressions:
                                    description: Further tests on labels.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must have exactly these values.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: >-
                      The clusters to choose from. With neither this nor clusterAffinities, all of
                      them.
                    properties:
                      clusterNames:
                        description: Only these clusters.
                        items:
                          type: string
                        type: array
                      exclude:
                        description: Never these clusters.
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: Tests on the Cluster's provider, region and zones.
                        properties:
                          matchExpressions:
                            description: >-
                              Tests with the key provider, region or zone and the operator In or NotIn. All
                              must hold.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: Tests on the Cluster's labels.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are accepted.
                    items:
                      description: Accepts the taints that it matches.
                      properties:
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                        key:
                          description: The taint's key. Empty, with operator Exists, matches every key.
                          type: string
                        operator:
                          description: Equal, the default, compares values. Exists accepts any value.
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is accepted. Unset means for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared. Without it every cluster runs all of them.
                    properties:
                      replicaDivisionPreference:
                        description: |-
                          How shares are decided. Defaults to Weighted.
                          - Aggregated: Use as few clusters as have room.
                          - Weighted: Share by weight.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: |-
                          Whether each cluster runs all replicas or a share.
                          - Duplicated: Each cluster runs all replicas.
                          - Divided: Each cluster runs a share.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: The weights. Without them all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: |-
                              Weights that follow the clusters' state. Takes precedence over the list.
                              - AvailableReplicas: How many more replicas fit in the cluster.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: Fixed weights. A cluster that no entry matches gets no replicas.
                            items:
                              description: A fixed weight for some clusters.
                              properties:
                                targetCluster:
                                  description: The clusters that each get this weight.
                                  properties:
                                    clusterNames:
                                      description: Only these clusters.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Never these clusters.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: Tests on the Cluster's provider, region and zones.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            Tests with the key provider, region or zone and the operator In or NotIn. All
                                            must hold.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: Tests on the Cluster's labels.
                                      properties:
                                        matchExpressions:
                                          description: Further tests on labels.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: Labels that must have exactly these values.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Their weight.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How widely to spread.
                    items:
                      description: Bounds the number of clusters, regions, zones or providers used.
                      properties:
                        maxGroups:
                          description: The most groups to use.
                          format: int64
                          type: integer
                        minGroups:
                          description: The fewest groups to use. Defaults to 1.
                          format: int64
                          type: integer
                        spreadByField:
                          description: |-
                            What forms a group. Defaults to cluster.
                            - cluster: Each cluster is a group.
                            - region: The cluster's region.
                            - zone: The cluster's zones.
                            - provider: The cluster's provider.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: A cluster label whose values form the groups, instead of a field.
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Use the same clusters as the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: Avoid the clusters of the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preserveResourcesOnDeletion:
                description: Leaves the copies on members when the binding is deleted.
                type: boolean
              propagateDeps:
                description: Also sends what the template refers to.
                type: boolean
              replicaRequirements:
                description: What one replica needs.
                properties:
                  namespace:
                    description: The namespace whose quota it uses.
                    type: string
                  nodeClaim:
                    description: The nodes it can run on.
                    properties:
                      hardNodeAffinity:
                        description: The pod's required node affinity.
                        properties:
                          nodeSelectorTerms:
                            description: The alternatives.
                            items:
                              description: Tests on a node that must all hold.
                              properties:
                                matchExpressions:
                                  description: Tests on its labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: Tests on its fields.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Labels that the node must have.
                        type: object
                      tolerations:
                        description: The node taints that are accepted.
                        items:
                          description: Accepts the taints that it matches.
                          properties:
                            effect:
                              description: The taint's effect. Empty matches every effect.
                              type: string
                            key:
                              description: The taint's key. Empty, with operator Exists, matches every key.
                              type: string
                            operator:
                              description: Equal, the default, compares values. Exists accepts any value.
                              type: string
                            tolerationSeconds:
                              description: How long a NoExecute taint is accepted. Unset means for ever.
                              format: int64
                              type: integer
                            value:
                              description: The taint's value.
                              type: string
                          type: object
                        type: array
                    type: object
                  priorityClassName:
                    description: Its pod priority class.
                    type: string
                  resourceRequest:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The resources it requests.
                    type: object
                type: object
              replicas:
                description: How many replicas the template asks for.
                format: int32
                type: integer
              requiredBy:
                description: The bindings that depend on this template, with their clusters.
                items:
                  description: A binding that depends on this one's template.
                  properties:
                    clusters:
                      description: Its clusters.
                      items:
                        description: A chosen cluster.
                        properties:
                          components:
                            description: >-
                              The replicas of each component, if the workload has several and they go to one
                              cluster together.
                            items:
                              description: The replicas that one component runs in a chosen cluster.
                              properties:
                                name:
                                  description: Its name in spec.components.
                                  type: string
                                replicas:
                                  description: Its replicas there.
                                  format: int32
                                  type: integer
                              required:
                              - name
                              - replicas
                              type: object
                            type: array
                          name:
                            description: Its name.
                            type: string
                          replicas:
                            description: The replicas it runs.
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              rescheduleTriggeredAt:
                description: A time later than status.lastScheduledTime asks for scheduling from scratch.
                format: date-time
                type: string
              resource:
                description: The template.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Empty for a cluster-scoped template.
                    type: string
                  replicas:
                    description: Kept from v1alpha1. Has no effect.
                    format: int32
                    type: integer
                  resourcePerReplicas:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: Kept from v1alpha1. Has no effect.
                    type: object
                  resourceVersion:
                    description: Its version when it last changed in a way that matters.
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              schedulePriority:
                description: How urgently the binding is scheduled.
                properties:
                  priority:
                    default: 0
                    description: Higher goes first.
                    format: int32
                    type: integer
                type: object
              schedulerName:
                description: The scheduler that chooses the clusters.
                type: string
              suspension:
                description: Holds back scheduling or changes.
                properties:
                  dispatching:
                    description: Holds back changes from every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: Holds back changes from some clusters.
                    properties:
                      clusterNames:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                  scheduling:
                    description: Keeps the scheduler away.
                    type: boolean
                type: object
              workloadAffinityGroups:
                description: The groups that the workload stays with or away from.
                properties:
                  affinityGroup:
                    description: The group whose clusters it shares.
                    type: string
                  antiAffinityGroup:
                    description: The group whose clusters it avoids.
                    type: string
                type: object
            required:
            - resource
            type: object
          status:
            description: How scheduling went, and the state in each cluster.
            properties:
              aggregatedStatus:
                description: The state in each cluster, sorted by cluster.
                items:
                  description: The state of the template's copy in one cluster.
                  properties:
                    applied:
                      description: Whether the copy was written.
                      type: boolean
                    appliedMessage:
                      description: Why it was not.
                      type: string
                    clusterName:
                      description: The cluster.
                      type: string
                    health:
                      description: |-
                        Whether the copy works.
                        - Healthy: It works.
                        - Unhealthy: It does not work, or not yet.
                        - Unknown: Nobody can tell.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    status:
                      description: The status that the copy reports.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterName
                  type: object
                type: array
              conditions:
                description: Scheduled and FullyApplied, and Rendered while rendering fails.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              lastScheduledTime:
                description: When scheduling last succeeded.
                format: date-time
                type: string
              schedulerObservedGeneration:
                description: The generation that the scheduler last handled.
                format: int64
                type: integer
              schedulerObservingAffinityName:
                description: The entry of clusterAffinities in use.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].status
      name: Scheduled
      type: string
    - jsonPath: .status.conditions[?(@.type=="FullyApplied")].status
      name: FullyApplied
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.replicas
      name: Replicas
      priority: 1
      type: integer
    - jsonPath: .spec.clusters
      name: Clusters
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Scheduled")].reason
      name: Scheduling
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: "use v1alpha2: spec.resource.replicas and resourcePerReplicas are stored but have no effect"
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Ties one template to the clusters chosen for it.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The template, its policy's settings and the clusters chosen.
            properties:
              clusters:
                description: The clusters that the scheduler chose.
                items:
                  description: A chosen cluster.
                  properties:
                    components:
                      description: >-
                        The replicas of each component, if the workload has several and they go to one
                        cluster together.
                      items:
                        description: The replicas that one component runs in a chosen cluster.
                        properties:
                          name:
                            description: Its name in spec.components.
                            type: string
                          replicas:
                            description: Its replicas there.
                            format: int32
                            type: integer
                        required:
                        - name
                        - replicas
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    replicas:
                      description: The replicas it runs.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              components:
                description: The parts of a workload that has several pod templates.
                items:
                  description: One part of a workload that has several pod templates.
                  properties:
                    name:
                      description: Unique within the workload.
                      maxLength: 32
                      type: string
                    replicaRequirements:
                      description: What one of them needs.
                      properties:
                        nodeClaim:
                          description: The nodes it can run on.
                          properties:
                            hardNodeAffinity:
                              description: The pod's required node affinity.
                              properties:
                                nodeSelectorTerms:
                                  description: The alternatives.
                                  items:
                                    description: Tests on a node that must all hold.
                                    properties:
                                      matchExpressions:
                                        description: Tests on its labels.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                      matchFields:
                                        description: Tests on its fields.
                                        items:
                                          description: A test on one label or field.
                                          properties:
                                            key:
                                              description: The label or field to test.
                                              type: string
                                            operator:
                                              description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                              type: string
                                            values:
                                              description: What to compare with. Empty for Exists and DoesNotExist.
                                              items:
                                                type: string
                                              type: array
                                          required:
                                          - key
                                          - operator
                                          type: object
                                        type: array
                                    type: object
                                  type: array
                              required:
                              - nodeSelectorTerms
                              type: object
                              x-kubernetes-map-type: atomic
                            nodeSelector:
                              additionalProperties:
                                type: string
                              description: Labels that the node must have.
                              type: object
                            tolerations:
                              description: The node taints that are accepted.
                              items:
                                description: Accepts the taints that it matches.
                                properties:
                                  effect:
                                    description: The taint's effect. Empty matches every effect.
                                    type: string
                                  key:
                                    description: The taint's key. Empty, with operator Exists, matches every key.
                                    type: string
                                  operator:
                                    description: Equal, the default, compares values. Exists accepts any value.
                                    type: string
                                  tolerationSeconds:
                                    description: How long a NoExecute taint is accepted. Unset means for ever.
                                    format: int64
                                    type: integer
                                  value:
                                    description: The taint's value.
                                    type: string
                                type: object
                              type: array
                          type: object
                        priorityClassName:
                          description: Its pod priority class.
                          type: string
                        resourceRequest:
                          additionalProperties:
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The resources it requests.
                          type: object
                      type: object
                    replicas:
                      description: How many replicas of it there are.
                      format: int32
                      type: integer
                  required:
                  - name
                  - replicas
                  type: object
                type: array
              conflictResolution:
                default: Abort
                description: |-
                  What to do when a member already has an unmanaged object of the same name.
                  - Abort: Leave it and report a failure.
                  - Overwrite: Take it over.
                enum:
                - Abort
                - Overwrite
                type: string
              failover:
                description: When and how the workload moves to another cluster.
                properties:
                  application:
                    description: Moves a workload that stays unhealthy.
                    properties:
                      decisionConditions:
                        description: When to move.
                        properties:
                          tolerationSeconds:
                            default: 300
                            description: How long it may stay unhealthy.
                            format: int32
                            type: integer
                        type: object
                      gracePeriodSeconds:
                        description: The longest that a graceful purge waits. Defaults to 600.
                        format: int32
                        type: integer
                      purgeMode:
                        default: Gracefully
                        description: |-
                          When the old copy is deleted.
                          - Directly: Before the new copy starts.
                          - Gracefully: Once the new copy is healthy, or the grace period ends.
                          - Never: Only when someone says so.
                          - Immediately: The old name of Directly.
                          - Graciously: The old name of Gracefully.
                        enum:
                        - Directly
                        - Gracefully
                        - Never
                        - Immediately
                        - Graciously
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    required:
                    - decisionConditions
                    type: object
                  cluster:
                    description: How a workload leaves a cluster that is tainted NoExecute.
                    properties:
                      purgeMode:
                        default: Gracefully
                        description: "When the old copy is deleted: Directly, before the new one starts, or Gracefully, once it is healthy."
                        enum:
                        - Directly
                        - Gracefully
                        type: string
                      statePreservation:
                        description: What the new copy is told about the old one.
                        properties:
                          rules:
                            description: One rule for each value.
                            items:
                              description: Carries over one status value.
                              properties:
                                aliasLabelName:
                                  description: The label that receives the value.
                                  type: string
                                jsonPath:
                                  description: Where the value is in the status, as a JSONPath template.
                                  type: string
                              required:
                              - aliasLabelName
                              - jsonPath
                              type: object
                            type: array
                        required:
                        - rules
                        type: object
                    type: object
                type: object
              gracefulEvictionTasks:
                description: The clusters being left.
                items:
                  description: Keeps a workload in a cluster that it is leaving.
                  properties:
                    clustersBeforeFailover:
                      description: The clusters in use before the eviction.
                      items:
                        type: string
                      type: array
                    creationTimestamp:
                      description: When the grace period began.
                      format: date-time
                      type: string
                    fromCluster:
                      description: The cluster being left.
                      type: string
                    gracePeriodSeconds:
                      description: The longest that the copy is kept.
                      format: int32
                      type: integer
                    message:
                      description: The cause, for people.
                      maxLength: 1024
                      type: string
                    preservedLabelState:
                      additionalProperties:
                        type: string
                      description: Labels to put on the new copy.
                      type: object
                    producer:
                      description: The controller that began the eviction.
                      type: string
                    purgeMode:
                      description: |-
                        When the copy there is deleted.
                        - Directly: Before the new copy starts.
                        - Gracefully: Once the new copy is healthy, or the grace period ends.
                        - Never: Only when someone says so.
                        - Immediately: The old name of Directly.
                        - Graciously: The old name of Gracefully.
                      enum:
                      - Directly
                      - Gracefully
                      - Never
                      - Immediately
                      - Graciously
                      type: string
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 32
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    replicas:
                      description: The replicas it ran.
                      format: int32
                      type: integer
                    suppressDeletion:
                      description: True keeps the copy and false deletes it, whatever the grace period.
                      type: boolean
                  required:
                  - fromCluster
                  - reason
                  - producer
                  type: object
                type: array
              placement:
                description: The policy's placement. Unset when only other bindings need the template.
                properties:
                  clusterAffinities:
                    description: Groups of clusters, tried in order until one fits.
                    items:
                      description: One of several groups of clusters that are tried in order.
                      properties:
                        affinityName:
                          description: Names the group in the binding's status.
                          maxLength: 32
                          minLength: 1
                          type: string
                        clusterNames:
                          description: Only these clusters.
                          items:
                            type: string
                          type: array
                        exclude:
                          description: Never these clusters.
                          items:
                            type: string
                          type: array
                        fieldSelector:
                          description: Tests on the Cluster's provider, region and zones.
                          properties:
                            matchExpressions:
                              description: >-
                                Tests with the key provider, region or zone and the operator In or NotIn. All
                                must hold.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests on the Cluster's labels.
                          properties:
                            matchExpressions:
                              description: Further tests on labels.
                              items:
                                description: A test on one label or field.
                                properties:
                                  key:
                                    description: The label or field to test.
                                    type: string
                                  operator:
                                    description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                    type: string
                                  values:
                                    description: What to compare with. Empty for Exists and DoesNotExist.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that must have exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        overflowAffinities:
                          description: Further groups that take, in order, the replicas that do not fit.
                          items:
                            description: >-
                              A group of clusters that takes the replicas that earlier groups have no room
                              for.
                            properties:
                              affinityName:
                                description: Names the group.
                                maxLength: 32
                                minLength: 1
                                type: string
                              clusterNames:
                                description: Only these clusters.
                                items:
                                  type: string
                                type: array
                              exclude:
                                description: Never these clusters.
                                items:
                                  type: string
                                type: array
                              fieldSelector:
                                description: Tests on the Cluster's provider, region and zones.
                                properties:
                                  matchExpressions:
                                    description: >-
                                      Tests with the key provider, region or zone and the operator In or NotIn. All
                                      must hold.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                type: object
                              labelSelector:
                                description: Tests on the Cluster's labels.
                                properties:
                                  matchExpressions:
                                    description: Further tests on labels.
                                    items:
                                      description: A test on one label or field.
                                      properties:
                                        key:
                                          description: The label or field to test.
                                          type: string
                                        operator:
                                          description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                          type: string
                                        values:
                                          description: What to compare with. Empty for Exists and DoesNotExist.
                                          items:
                                            type: string
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      type: object
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: Labels that must have exactly these values.
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                            required:
                            - affinityName
                            type: object
                          type: array
                      required:
                      - affinityName
                      type: object
                    type: array
                  clusterAffinity:
                    description: >-
                      The clusters to choose from. With neither this nor clusterAffinities, all of
                      them.
                    properties:
                      clusterNames:
                        description: Only these clusters.
                        items:
                          type: string
                        type: array
                      exclude:
                        description: Never these clusters.
                        items:
                          type: string
                        type: array
                      fieldSelector:
                        description: Tests on the Cluster's provider, region and zones.
                        properties:
                          matchExpressions:
                            description: >-
                              Tests with the key provider, region or zone and the operator In or NotIn. All
                              must hold.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      labelSelector:
                        description: Tests on the Cluster's labels.
                        properties:
                          matchExpressions:
                            description: Further tests on labels.
                            items:
                              description: A test on one label or field.
                              properties:
                                key:
                                  description: The label or field to test.
                                  type: string
                                operator:
                                  description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                  type: string
                                values:
                                  description: What to compare with. Empty for Exists and DoesNotExist.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  clusterTolerations:
                    description: The cluster taints that are accepted.
                    items:
                      description: Accepts the taints that it matches.
                      properties:
                        effect:
                          description: The taint's effect. Empty matches every effect.
                          type: string
                        key:
                          description: The taint's key. Empty, with operator Exists, matches every key.
                          type: string
                        operator:
                          description: Equal, the default, compares values. Exists accepts any value.
                          type: string
                        tolerationSeconds:
                          description: How long a NoExecute taint is accepted. Unset means for ever.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                  replicaScheduling:
                    description: How replicas are shared. Without it every cluster runs all of them.
                    properties:
                      replicaDivisionPreference:
                        description: |-
                          How shares are decided. Defaults to Weighted.
                          - Aggregated: Use as few clusters as have room.
                          - Weighted: Share by weight.
                        enum:
                        - Aggregated
                        - Weighted
                        type: string
                      replicaSchedulingType:
                        default: Divided
                        description: |-
                          Whether each cluster runs all replicas or a share.
                          - Duplicated: Each cluster runs all replicas.
                          - Divided: Each cluster runs a share.
                        enum:
                        - Duplicated
                        - Divided
                        type: string
                      weightPreference:
                        description: The weights. Without them all clusters weigh the same.
                        properties:
                          dynamicWeight:
                            description: |-
                              Weights that follow the clusters' state. Takes precedence over the list.
                              - AvailableReplicas: How many more replicas fit in the cluster.
                            enum:
                            - AvailableReplicas
                            type: string
                          staticWeightList:
                            description: Fixed weights. A cluster that no entry matches gets no replicas.
                            items:
                              description: A fixed weight for some clusters.
                              properties:
                                targetCluster:
                                  description: The clusters that each get this weight.
                                  properties:
                                    clusterNames:
                                      description: Only these clusters.
                                      items:
                                        type: string
                                      type: array
                                    exclude:
                                      description: Never these clusters.
                                      items:
                                        type: string
                                      type: array
                                    fieldSelector:
                                      description: Tests on the Cluster's provider, region and zones.
                                      properties:
                                        matchExpressions:
                                          description: >-
                                            Tests with the key provider, region or zone and the operator In or NotIn. All
                                            must hold.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    labelSelector:
                                      description: Tests on the Cluster's labels.
                                      properties:
                                        matchExpressions:
                                          description: Further tests on labels.
                                          items:
                                            description: A test on one label or field.
                                            properties:
                                              key:
                                                description: The label or field to test.
                                                type: string
                                              operator:
                                                description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                                type: string
                                              values:
                                                description: What to compare with. Empty for Exists and DoesNotExist.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: Labels that must have exactly these values.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                                weight:
                                  description: Their weight.
                                  format: int64
                                  minimum: 1
                                  type: integer
                              required:
                              - targetCluster
                              - weight
                              type: object
                            type: array
                        type: object
                    type: object
                  spreadConstraints:
                    description: How widely to spread.
                    items:
                      description: Bounds the number of clusters, regions, zones or providers used.
                      properties:
                        maxGroups:
                          description: The most groups to use.
                          format: int64
                          type: integer
                        minGroups:
                          description: The fewest groups to use. Defaults to 1.
                          format: int64
                          type: integer
                        spreadByField:
                          description: |-
                            What forms a group. Defaults to cluster.
                            - cluster: Each cluster is a group.
                            - region: The cluster's region.
                            - zone: The cluster's zones.
                            - provider: The cluster's provider.
                          enum:
                          - cluster
                          - region
                          - zone
                          - provider
                          type: string
                        spreadByLabel:
                          description: A cluster label whose values form the groups, instead of a field.
                          type: string
                      type: object
                    type: array
                  workloadAffinity:
                    description: Keeps workloads together or apart.
                    properties:
                      affinity:
                        description: Use the same clusters as the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: Avoid the clusters of the rest of the group.
                        properties:
                          groupByLabelKey:
                            description: Templates with the same value for this label form a group.
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                type: object
              preserveResourcesOnDeletion:
                description: Leaves the copies on members when the binding is deleted.
                type: boolean
              propagateDeps:
                description: Also sends what the template refers to.
                type: boolean
              replicaRequirements:
                description: What one replica needs.
                properties:
                  namespace:
                    description: The namespace whose quota it uses.
                    type: string
                  nodeClaim:
                    description: The nodes it can run on.
                    properties:
                      hardNodeAffinity:
                        description: The pod's required node affinity.
                        properties:
                          nodeSelectorTerms:
                            description: The alternatives.
                            items:
                              description: Tests on a node that must all hold.
                              properties:
                                matchExpressions:
                                  description: Tests on its labels.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchFields:
                                  description: Tests on its fields.
                                  items:
                                    description: A test on one label or field.
                                    properties:
                                      key:
                                        description: The label or field to test.
                                        type: string
                                      operator:
                                        description: In, NotIn, Exists or DoesNotExist. Node selectors also know Gt and Lt.
                                        type: string
                                      values:
                                        description: What to compare with. Empty for Exists and DoesNotExist.
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                              type: object
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Labels that the node must have.
                        type: object
                      tolerations:
                        description: The node taints that are accepted.
                        items:
                          description: Accepts the taints that it matches.
                          properties:
                            effect:
                              description: The taint's effect. Empty matches every effect.
                              type: string
                            key:
                              description: The taint's key. Empty, with operator Exists, matches every key.
                              type: string
                            operator:
                              description: Equal, the default, compares values. Exists accepts any value.
                              type: string
                            tolerationSeconds:
                              description: How long a NoExecute taint is accepted. Unset means for ever.
                              format: int64
                              type: integer
                            value:
                              description: The taint's value.
                              type: string
                          type: object
                        type: array
                    type: object
                  priorityClassName:
                    description: Its pod priority class.
                    type: string
                  resourceRequest:
                    additionalProperties:
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The resources it requests.
                    type: object
                type: object
              replicas:
                description: How many replicas the template asks for.
                format: int32
                type: integer
              requiredBy:
                description: The bindings that depend on this template, with their clusters.
                items:
                  description: A binding that depends on this one's template.
                  properties:
                    clusters:
                      description: Its clusters.
                      items:
                        description: A chosen cluster.
                        properties:
                          components:
                            description: >-
                              The replicas of each component, if the workload has several and they go to one
                              cluster together.
                            items:
                              description: The replicas that one component runs in a chosen cluster.
                              properties:
                                name:
                                  description: Its name in spec.components.
                                  type: string
                                replicas:
                                  description: Its replicas there.
                                  format: int32
                                  type: integer
                              required:
                              - name
                              - replicas
                              type: object
                            type: array
                          name:
                            description: Its name.
                            type: string
                          replicas:
                            description: The replicas it runs.
                            format: int32
                            type: integer
                        required:
                        - name
                        type: object
                      type: array
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              rescheduleTriggeredAt:
                description: A time later than status.lastScheduledTime asks for scheduling from scratch.
                format: date-time
                type: string
              resource:
                description: The template.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its kind.
                    type: string
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Empty for a cluster-scoped template.
                    type: string
                  replicas:
                    description: Kept from v1alpha1. Has no effect.
                    format: int32
                    type: integer
                  resourcePerReplicas:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: Kept from v1alpha1. Has no effect.
                    type: object
                  resourceVersion:
                    description: Its version when it last changed in a way that matters.
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
              schedulePriority:
                description: How urgently the binding is scheduled.
                properties:
                  priority:
                    default: 0
                    description: Higher goes first.
                    format: int32
                    type: integer
                type: object
              schedulerName:
                description: The scheduler that chooses the clusters.
                type: string
              suspension:
                description: Holds back scheduling or changes.
                properties:
                  dispatching:
                    description: Holds back changes from every cluster.
                    type: boolean
                  dispatchingOnClusters:
                    description: Holds back changes from some clusters.
                    properties:
                      clusterNames:
                        description: Their names.
                        items:
                          type: string
                        type: array
                    type: object
                  scheduling:
                    description: Keeps the scheduler away.
                    type: boolean
                type: object
              workloadAffinityGroups:
                description: The groups that the workload stays with or away from.
                properties:
                  affinityGroup:
                    description: The group whose clusters it shares.
                    type: string
                  antiAffinityGroup:
                    description: The group whose clusters it avoids.
                    type: string
                type: object
            required:
            - resource
            type: object
          status:
            description: How scheduling went, and the state in each cluster.
            properties:
              aggregatedStatus:
                description: The state in each cluster, sorted by cluster.
                items:
                  description: The state of the template's copy in one cluster.
                  properties:
                    applied:
                      description: Whether the copy was written.
                      type: boolean
                    appliedMessage:
                      description: Why it was not.
                      type: string
                    clusterName:
                      description: The cluster.
                      type: string
                    health:
                      description: |-
                        Whether the copy works.
                        - Healthy: It works.
                        - Unhealthy: It does not work, or not yet.
                        - Unknown: Nobody can tell.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    status:
                      description: The status that the copy reports.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - clusterName
                  type: object
                type: array
              conditions:
                description: Scheduled and FullyApplied, and Rendered while rendering fails.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              lastScheduledTime:
                description: When scheduling last succeeded.
                format: date-time
                type: string
              schedulerObservedGeneration:
                description: The generation that the scheduler last handled.
                format: int64
                type: integer
              schedulerObservingAffinityName:
                description: The entry of clusterAffinities in use.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: works.work.karmada.io
spec:
  group: work.karmada.io
  names:
    categories:
    - karmada-io
    kind: Work
    listKind: WorkList
    plural: works
    shortNames:
    - wk
    singular: work
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload.manifests[*].kind
      name: Workload-Kind
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].status
      name: Applied
      type: string
    - jsonPath: .status.manifestStatuses[*].health
      name: Health
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.workload.manifests[*].metadata.namespace
      name: Workload-Namespace
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Applied")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Manifests for the cluster whose execution namespace holds this object.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What the member should have.
            properties:
              preserveResourcesOnDeletion:
                description: Leaves the objects on the member when the Work is deleted.
                type: boolean
              suspendDispatching:
                description: Holds back changes. Deletion still goes through.
                type: boolean
              workload:
                description: The objects.
                properties:
                  manifests:
                    description: Each object in full.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
            type: object
          status:
            description: What the member has.
            properties:
              conditions:
                description: Applied and Dispatching.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause in one word, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: |-
                        Whether it holds.
                        - True: It holds.
                        - False: It does not hold.
                        - Unknown: Nobody can tell.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Which aspect.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
              manifestStatuses:
                description: The state of each object.
                items:
                  description: The state of one object on a member.
                  properties:
                    health:
                      description: |-
                        Whether it works.
                        - Healthy: It works.
                        - Unhealthy: It does not work, or not yet.
                        - Unknown: Nobody can tell.
                      enum:
                      - Healthy
                      - Unhealthy
                      - Unknown
                      type: string
                    identifier:
                      description: Which object.
                      properties:
                        group:
                          description: Its API group. Empty for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Empty for a cluster-scoped object.
                          type: string
                        ordinal:
                          description: Its place in the list, from 0.
                          format: int64
                          type: integer
                        resource:
                          description: Always empty.
                          type: string
                        version:
                          description: Its API version, without the group.
                          type: string
                      required:
                      - ordinal
                      - version
                      - kind
                      - resource
                      - name
                      type: object
                    status:
                      description: The status that it reports.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - identifier
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceinterpretercustomizations.config.karmada.io
spec:
  group: config.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceInterpreterCustomization
    listKind: ResourceInterpreterCustomizationList
    plural: resourceinterpretercustomizations
    shortNames:
    - ric
    singular: resourceinterpretercustomization
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.apiVersion
      name: Target-API-Version
      type: string
    - jsonPath: .spec.target.kind
      name: Target-Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lua scripts that interpret one kind.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The kind and its scripts.
            properties:
              customizations:
                description: One script for each operation.
                properties:
                  componentResource:
                    description: >-
                      Defines GetComponents(object), which lists the parts of a workload with several
                      pod templates.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  dependencyInterpretation:
                    description: Defines GetDependencies(object), which lists what must travel with the template.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  healthInterpretation:
                    description: Defines InterpretHealth(object), which says whether a member's copy works.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  replicaResource:
                    description: >-
                      Defines GetReplicas(object), which gives the replica count and what one replica
                      needs.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  replicaRevision:
                    description: Defines ReviseReplica(object, replicas), which sets the replica count.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  retention:
                    description: Defines Retain(desired, observed), which keeps what a member changed.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  statusAggregation:
                    description: >-
                      Defines AggregateStatus(object, items), which merges the members' statuses into
                      the template.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                  statusReflection:
                    description: Defines ReflectStatus(object), which picks the status that a member reports.
                    properties:
                      luaScript:
                        description: Its Lua 5.1 source.
                        type: string
                    required:
                    - luaScript
                    type: object
                type: object
              target:
                description: The kind that the scripts interpret.
                properties:
                  apiVersion:
                    description: Its group and version.
                    type: string
                  kind:
                    description: Its name.
                    type: string
                required:
                - apiVersion
                - kind
                type: object
            required:
            - target
            - customizations
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceinterpreterwebhookconfigurations.config.karmada.io
spec:
  group: config.karmada.io
  names:
    categories:
    - karmada-io
    kind: ResourceInterpreterWebhookConfiguration
    listKind: ResourceInterpreterWebhookConfigurationList
    plural: resourceinterpreterwebhookconfigurations
    singular: resourceinterpreterwebhookconfiguration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .webhooks[0].name
      name: First-Webhook
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: HTTPS services that interpret kinds.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          webhooks:
            description: The services.
            items:
              description: An HTTPS service that interprets kinds.
              properties:
                clientConfig:
                  description: How to reach it.
                  properties:
                    caBundle:
                      description: The PEM certificates to trust, in base64. Unset means the system's.
                      format: byte
                      type: string
                    service:
                      description: A Service.
                      properties:
                        name:
                          description: Its name.
                          type: string
                        namespace:
                          description: Its namespace.
                          type: string
                        path:
                          description: The URL path.
                          type: string
                        port:
                          description: The port. Defaults to 443.
                          format: int32
                          type: integer
                      required:
                      - namespace
                      - name
                      type: object
                    url:
                      description: An https URL without user, query or fragment.
                      type: string
                  type: object
                interpreterContextVersions:
                  description: The request versions it understands. Must include v1alpha1.
                  items:
                    type: string
                  type: array
                name:
                  description: Unique within the configuration.
                  type: string
                rules:
                  description: What it answers.
                  items:
                    description: >-
                      Operations and kinds that a webhook answers. In each list, * alone stands for
                      all.
                    properties:
                      apiGroups:
                        description: The API groups. The core group is the empty string.
                        items:
                          type: string
                        type: array
                      apiVersions:
                        description: The versions, without the group.
                        items:
                          type: string
                        type: array
                      kinds:
                        description: The kinds.
                        items:
                          type: string
                        type: array
                      operations:
                        description: The operations, such as InterpretReplica or Retain.
                        items:
                          type: string
                        type: array
                    required:
                    - operations
                    - apiGroups
                    - apiVersions
                    - kinds
                    type: object
                  type: array
                timeoutSeconds:
                  description: How long a call may take, from 1 to 30. Defaults to 10.
                  format: int32
                  type: integer
              required:
              - name
              - clientConfig
              - interpreterContextVersions
              type: object
            type: array
        required:
        - webhooks
        type: object
    served: true
    storage: true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: federated-hpas.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - autoscaling.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - federatedhpas
  validations:
  - expression: "[object.spec.scaleTargetRef.kind, object.spec.scaleTargetRef.name].all(part, !part.matches('^[.]{0,2}$|[/%]'))"
    message: "spec.scaleTargetRef: kind and name must not be empty, '.' or '..', or hold '/' or '%'"
  - expression: >-
      object.spec.minReplicas >= 1 && object.spec.minReplicas <=
      object.spec.maxReplicas
    message: spec.minReplicas must be from 1 to spec.maxReplicas
  - expression: >-
      variables.metrics.all(m, m.type in ['Resource', 'ContainerResource', 'Pods',
      'Object'] && has(m.resource) == (m.type == 'Resource') && has(m.pods) == (m.type ==
      'Pods') && has(m.containerResource) == (m.type == 'ContainerResource') &&
      has(m.object) == (m.type == 'Object'))
    message: "spec.metrics: type must be Resource, ContainerResource, Pods or Object, with only the field of that name"
  - expression: >-
      variables.resources.all(r, r.name != '' && has(r.target.averageUtilization) !=
      has(r.target.averageValue))
    message: "spec.metrics: a resource needs a name, and exactly one of averageUtilization and averageValue"
  - expression: >-
      variables.metrics.all(m, !has(m.containerResource) ||
      m.containerResource.container.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))
    message: "spec.metrics: containerResource.container must be a container's name"
  - expression: variables.metrics.all(m, !has(m.pods) || has(m.pods.target.averageValue))
    message: "spec.metrics: pods.target needs averageValue"
  - expression: >-
      variables.objects.all(o, (o.target.type == 'Value' && has(o.target.value)) ||
      (o.target.type == 'AverageValue' && has(o.target.averageValue)))
    message: "spec.metrics: object.target needs the type Value with value, or the type AverageValue with averageValue"
  - expression: >-
      variables.customs.all(c, !c.metric.name.matches('^[.]{0,2}$|[/%]')) &&
      variables.objects.all(o, [o.describedObject.kind, o.describedObject.name].all(part,
      !part.matches('^[.]{0,2}$|[/%]')))
    message: "spec.metrics: a metric's name, and the kind and name of a describedObject, must not be empty, '.' or '..', or hold '/' or '%'"
  - expression: >-
      variables.targets.all(t, t.type in ['Utilization', 'Value', 'AverageValue'] &&
      [t.?value.orValue(1), t.?averageValue.orValue(1),
      t.?averageUtilization.orValue(1)] .all(amount, quantity(string(amount)).isGreaterThan(quantity('0'))))
    message: "spec.metrics: a target's type must be Utilization, Value or AverageValue, and its amounts above 0"
  - expression: >-
      variables.directions.map(d, d.?stabilizationWindowSeconds.orValue(0)).all(s, s
      >= 0 && s <= 3600)
    message: "spec.behavior: stabilizationWindowSeconds must be from 0 to 3600"
  - expression: variables.directions.all(d, d.selectPolicy in ['Max', 'Min', 'Disabled'])
    message: "spec.behavior: selectPolicy must be Max, Min or Disabled"
  - expression: >-
      variables.directions.all(d, size(d.policies) > 0 && d.policies.all(p, p.type in
      ['Pods', 'Percent'] && p.value > 0 && p.periodSeconds >= 1 && p.periodSeconds <=
      1800))
    message: "spec.behavior: each direction needs a policy, and each policy the type Pods or Percent, a value above 0 and periodSeconds from 1 to 1800"
  - expression: >-
      variables.directions.all(d,
      !quantity(string(d.?tolerance.orValue(0))).isLessThan(quantity('0')))
    message: "spec.behavior: tolerance must not be negative"
  variables:
  - expression: object.spec.?metrics.orValue([])
    name: metrics
  - expression: >-
      variables.metrics.map(m, has(m.resource), m.resource) +
      variables.metrics.map(m, has(m.containerResource), m.containerResource)
    name: resources
  - expression: variables.metrics.map(m, has(m.object), m.object)
    name: objects
  - expression: variables.metrics.map(m, has(m.pods), m.pods) + variables.objects
    name: customs
  - expression: (variables.resources + variables.customs).map(source, source.target)
    name: targets
  - expression: "has(object.spec.behavior) ? [object.spec.behavior.scaleUp, object.spec.behavior.scaleDown] : []"
    name: directions
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: federated-hpas.flotilla.io
spec:
  policyName: federated-hpas.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cron-federated-hpas.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - autoscaling.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - cronfederatedhpas
  validations:
  - expression: "[object.spec.scaleTargetRef.kind, object.spec.scaleTargetRef.name].all(part, !part.matches('^[.]{0,2}$|[/%]'))"
    message: "spec.scaleTargetRef: kind and name must not be empty, '.' or '..', or hold '/' or '%'"
  - expression: "!variables.setsBounds || object.spec.scaleTargetRef.kind == 'FederatedHPA'"
    message: "spec.scaleTargetRef: in autoscaling.karmada.io only a FederatedHPA can be scaled"
  - expression: "[object.spec.rules.map(r, r.name)].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.rules: names must be unique"
  - expression: >-
      object.spec.rules.all(r,
      r.schedule.trim().matches('^(@(yearly|annually|monthly|weekly|daily|hourly)|([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/0*[1-9][0-9]*)?(,([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/0*[1-9][0-9]*)?)*[[:space:]]+([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/0*[1-9][0-9]*)?(,([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/0*[1-9][0-9]*)?)*[[:space:]]+([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/0*[1-9][0-9]*)?(,([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/0*[1-9][0-9]*)?)*[[:space:]]+([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/0*[1-9][0-9]*)?(,([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/0*[1-9][0-9]*)?)*[[:space:]]+([*?]|(0?[0-7]|(?i:sun|mon|tue|wed|thu|fri|sat))(-(0?[0-7]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/0*[1-9][0-9]*)?(,([*?]|(0?[0-7]|(?i:sun|mon|tue|wed|thu|fri|sat))(-(0?[0-7]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/0*[1-9][0-9]*)?)*)$'))
    message: "spec.rules: schedule must be five cron fields, each in its range and spelt as in crontab, or @yearly, @annually, @monthly, @weekly, @daily or @hourly"
  - expression: "!variables.setsBounds || object.spec.rules.all(r, (has(r.targetMinReplicas) || has(r.targetMaxReplicas)) && r.?targetMinReplicas.orValue(1) >= 1 && r.?targetMinReplicas.orValue(1) <= r.?targetMaxReplicas.orValue(2147483647))"
    message: "spec.rules: a rule for a FederatedHPA needs targetMinReplicas or targetMaxReplicas, each above 0, and the first not above the second"
  - expression: >-
      variables.setsBounds || object.spec.rules.all(r, r.?targetReplicas.orValue(-1)
      >= 0)
    message: "spec.rules: a rule for a workload needs targetReplicas of 0 or more"
  variables:
  - expression: >-
      object.spec.scaleTargetRef.?apiVersion.orValue('') ==
      'autoscaling.karmada.io/v1alpha1'
    name: setsBounds
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cron-federated-hpas.flotilla.io
spec:
  policyName: cron-federated-hpas.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: clusters.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - cluster.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - clusters
  validations:
  - expression: has(variables.spec.syncMode)
    message: "spec.syncMode is required: Push or Pull"
  - expression: >-
      variables.spec.?apiEndpoint.orValue('') == '' ||
      (isURL(variables.spec.apiEndpoint) &&
      variables.spec.apiEndpoint.matches('^(?i)([a-z][-+.a-z0-9]*:)?//[^/?#@]+(/[^?#]*)?[?]?#?$'))
    message: >-
      spec.apiEndpoint must be a URL such as https://host:6443, without user, query
      or fragment
  - expression: "['secretRef', 'impersonatorSecretRef'].all(ref, !(ref in variables.spec) || ['namespace', 'name'].all(part, variables.spec[ref][?part].orValue('') != ''))"
    message: spec.secretRef and spec.impersonatorSecretRef each need a namespace and a name
  - expression: >-
      variables.spec.?proxyURL.orValue('') == '' || (isURL(variables.spec.proxyURL)
      && variables.spec.proxyURL.matches('^(?i)(http|https|socks5):'))
    message: spec.proxyURL must be an http, https or socks5 URL
  - expression: >-
      variables.spec.?zone.orValue('') == '' ||
      size(variables.spec.?zones.orValue([])) == 0
    message: "spec: set zone or zones, not both"
  - expression: >-
      (['provider', 'region', 'zone'].map(field, variables.spec[?field].orValue(''))
      + variables.spec.?zones.orValue([])).all(place,
      place.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'))
    message: "spec: provider, region and each zone must be a label value: up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.taints.all(taint,
      (taint.?key.orValue('').matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && taint.?key.orValue('').indexOf('/') <= 253))
    message: "spec.taints: key must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.taints.all(taint,
      taint.?value.orValue('').matches('^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'))
    message: "spec.taints: value must be a label value: up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.taints.all(taint, taint.?effect.orValue('') in ['NoSchedule',
      'NoExecute'])
    message: "spec.taints: effect must be NoSchedule or NoExecute"
  - expression: "[variables.taints.map(taint, taint.?key.orValue('') + ':' + taint.?effect.orValue(''))].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.taints: each pair of key and effect can be used only once"
  - expression: "[variables.grades].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.resourceModels: each grade can be used only once"
  - expression: >-
      variables.ranges.all(ranges, ranges.map(range, range.?name.orValue('')) ==
      variables.ranges[0].map(range, range.?name.orValue('')))
    message: "spec.resourceModels: every grade must list the same resources in the same order"
  - expression: >-
      variables.ranges.all(ranges, ranges.all(range,
      isQuantity(string(range[?'min'].orValue(dyn(0)))) && isQuantity(string(range[?'max'].orValue(dyn(0))))))
    message: "spec.resourceModels: min and max must be quantities such as 2, 250m or 4Gi"
  - expression: "variables.grades.all(grade, grade == variables.grades.max() || variables.ranges[variables.grades.indexOf(grade)].all(range, quantity(string(range[?'max'].orValue(dyn(0)))).isGreaterThan(grade == variables.grades.min() ? quantity('0') : quantity(string(range[?'min'].orValue(dyn(0)))))))"
    message: "spec.resourceModels: max must be above min"
  - expression: >-
      variables.grades.all(grade, grade == variables.grades.max() ||
      variables.ranges[variables.grades.indexOf(grade)].all(range,
      variables.ranges[variables.grades.indexOf(variables.grades.filter(higher, higher > grade).min())].exists(next,
      next.?name == range.?name &&
      quantity(string(next[?'min'].orValue(dyn(0)))).compareTo(quantity(string(range[?'max'].orValue(dyn(0))))) == 0)))
    message: "spec.resourceModels: each max must equal the min of the next grade"
  variables:
  - expression: object.?spec.orValue({})
    name: spec
  - expression: variables.spec.?taints.orValue([])
    name: taints
  - expression: variables.spec.?resourceModels.orValue([])
    name: models
  - expression: variables.models.map(model, int(model.?grade.orValue(0)))
    name: grades
  - expression: variables.models.map(model, model.?ranges.orValue([]))
    name: ranges
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: clusters.flotilla.io
spec:
  policyName: clusters.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: propagation-policies.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - propagationpolicies
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - clusterpropagationpolicies
  validations:
  - expression: "!has(object.metadata.namespace) || object.spec.?resourceSelectors.orValue([]) .all(selector, selector[?'namespace'].orValue('') in ['', string(object.metadata.namespace)])"
    message: "spec.resourceSelectors: a namespaced policy can select only in its own namespace"
  - expression: >-
      object.spec.preemption != 'Always' || object.spec.resourceSelectors.all(s,
      s.?name.orValue('') != '')
    message: "spec.resourceSelectors: with preemption Always, every selector needs a name"
  - expression: >-
      oldObject == null || object.spec.schedulerName == oldObject.spec.schedulerName
      || [object, oldObject].all(policy, policy.spec.schedulerName in ['',
      'default-scheduler'])
    message: spec.schedulerName cannot be changed
  - expression: "!object.spec.?suspension.?dispatching.orValue(false) || size(object.spec.suspension.?dispatchingOnClusters.?clusterNames.orValue([])) == 0"
    message: "spec.suspension: set dispatching or dispatchingOnClusters, not both"
  - expression: >-
      variables.placement.?clusterTolerations.orValue([]).all(t,
      !(t.?operator.orValue('') in ['Lt', 'Gt']))
    message: "spec.placement.clusterTolerations: the operator must be Equal or Exists"
  - expression: "!has(variables.placement.clusterAffinity) || size(variables.terms) == 0"
    message: "spec.placement: set clusterAffinity or clusterAffinities, not both"
  - expression: >-
      variables.placement.?clusterAffinity.?fieldSelector.?matchExpressions.orValue([]) .all(test, test.key in ['provider', 'region', 'zone'] && test.operator in ['In', 'NotIn'])
    message: "spec.placement.clusterAffinity: fieldSelector takes only the keys provider, region and zone, and the operators In and NotIn"
  - expression: >-
      variables.terms.all(term, term.?fieldSelector.?matchExpressions.orValue([])
      .all(test, test.key in ['provider', 'region', 'zone'] && test.operator in ['In',
      'NotIn']))
    message: "spec.placement.clusterAffinities: fieldSelector takes only the keys provider, region and zone, and the operators In and NotIn"
  - expression: >-
      variables.terms.all(term,
      (term.affinityName.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && term.affinityName.indexOf('/') <= 253))
    message: "spec.placement.clusterAffinities: affinityName must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  - expression: "[variables.terms.map(term, term.affinityName)].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.placement.clusterAffinities: each affinityName must be unique"
  - expression: >-
      size(variables.overflowing) == 0 || (has(variables.placement.replicaScheduling)
      && [variables.placement.replicaScheduling].all(replicas,
      replicas.replicaSchedulingType == 'Divided' && (replicas.?replicaDivisionPreference.orValue('') ==
      'Aggregated' || replicas.?weightPreference.?dynamicWeight.hasValue())))
    message: >-
      spec.placement.clusterAffinities[].overflowAffinities needs replicas that are
      Divided by a dynamicWeight or Aggregated
  - expression: >-
      variables.overflowing.all(term, has(term.labelSelector) ||
      has(term.fieldSelector) || size(term.?clusterNames.orValue([])) > 0 ||
      size(term.?exclude.orValue([])) > 0)
    message: >-
      spec.placement.clusterAffinities[].overflowAffinities needs a term that picks
      clusters of its own
  - expression: >-
      variables.overflowing.all(term, term.overflowAffinities.all(tier,
      (tier.affinityName.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && tier.affinityName.indexOf('/') <= 253)))
    message: "spec.placement.clusterAffinities[].overflowAffinities: affinityName must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.overflowing.all(term, [[term.affinityName] +
      term.overflowAffinities.map(tier, tier.affinityName)].all(items, items.all(item, items.indexOf(item) ==
      items.lastIndexOf(item))))
    message: "spec.placement.clusterAffinities[].overflowAffinities: each affinityName must differ from the others and from the term's"
  - expression: >-
      variables.overflowing.all(term, term.overflowAffinities.all(tier,
      tier.?fieldSelector.?matchExpressions.orValue([]) .all(test, test.key in ['provider',
      'region', 'zone'] && test.operator in ['In', 'NotIn'])))
    message: "spec.placement.clusterAffinities[].overflowAffinities: fieldSelector takes only the keys provider, region and zone, and the operators In and NotIn"
  - expression: >-
      variables.spread.all(c, !has(c.spreadByField) || c.?spreadByLabel.orValue('')
      == '')
    message: "spec.placement.spreadConstraints: set spreadByField or spreadByLabel, not both"
  - expression: >-
      variables.spread.all(c, c.?minGroups.orValue(0) >= 0 && c.?maxGroups.orValue(0)
      >= 0)
    message: "spec.placement.spreadConstraints: minGroups and maxGroups cannot be negative"
  - expression: >-
      variables.spread.all(c, c.?maxGroups.orValue(0) == 0 || c.maxGroups >=
      c.?minGroups.orValue(0))
    message: "spec.placement.spreadConstraints: maxGroups cannot be below minGroups"
  - expression: "[variables.spreadFields].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.placement.spreadConstraints: each spreadByField can be used only once"
  - expression: size(variables.spreadFields) == 0 || 'cluster' in variables.spreadFields
    message: "spec.placement.spreadConstraints: spreading by region, zone or provider also needs a constraint with spreadByField cluster"
  - expression: >-
      variables.placement.?workloadAffinity.orValue({}) .map(side,
      variables.placement.workloadAffinity[side].groupByLabelKey).all(key,
      (key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && key.indexOf('/') <= 253))
    message: "spec.placement.workloadAffinity: groupByLabelKey must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  - expression: "[variables.placement.?workloadAffinity.orValue({}) .map(side, variables.placement.workloadAffinity[side].groupByLabelKey)].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.placement.workloadAffinity: affinity and antiAffinity cannot have the same groupByLabelKey"
  - expression: >-
      size(variables.application) == 0 || object.spec.?propagateDeps.orValue(false)
      || object.spec.resourceSelectors .exists(s, s.kind == 'ServiceImport' &&
      s.apiVersion == 'multicluster.x-k8s.io/v1alpha1')
    message: "spec.failover.application needs propagateDeps: true, so that dependencies move with the workload"
  - expression: variables.application.?decisionConditions.?tolerationSeconds.orValue(0) >= 0
    message: >-
      spec.failover.application.decisionConditions.tolerationSeconds cannot be
      negative
  - expression: "!has(variables.application.gracePeriodSeconds) || variables.application.purgeMode in ['Gracefully', 'Graciously']"
    message: spec.failover.application.gracePeriodSeconds needs purgeMode Gracefully
  - expression: variables.application.?gracePeriodSeconds.orValue(1) > 0
    message: spec.failover.application.gracePeriodSeconds must be above 0
  - expression: >-
      object.spec.?failover.orValue({}).all(cause,
      object.spec.failover[cause].?statePreservation.?rules.orValue([]).all(rule,
      (rule.aliasLabelName.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && rule.aliasLabelName.indexOf('/') <= 253)))
    message: "spec.failover: the aliasLabelName of a statePreservation rule must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  variables:
  - expression: object.spec.?placement.orValue({})
    name: placement
  - expression: variables.placement.?clusterAffinities.orValue([])
    name: terms
  - expression: variables.terms.filter(term, size(term.?overflowAffinities.orValue([])) > 0)
    name: overflowing
  - expression: variables.placement.?spreadConstraints.orValue([])
    name: spread
  - expression: >-
      variables.spread.filter(c, c.?spreadByLabel.orValue('') == '') .map(c,
      c.?spreadByField.orValue('cluster'))
    name: spreadFields
  - expression: object.spec.?failover.?application.orValue({})
    name: application
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: propagation-policies.flotilla.io
spec:
  policyName: propagation-policies.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: policy-ids.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?metadata.?labels != oldObject.?metadata.?labels
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - propagationpolicies
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - clusterpropagationpolicies
  validations:
  - expression: >-
      oldObject == null || variables.id == '' ||
      object.metadata.?labels[?variables.label].orValue('') == variables.id || (request.options.?fieldManager.orValue('')
      == 'flotilla' && authorizer.group('policy.karmada.io')
      .resource('clusterpropagationpolicies').check('update').allowed())
    message: "metadata.labels: the permanent-id label cannot be changed or removed; use kubectl apply, not replace"
  variables:
  - expression: "has(object.metadata.namespace) ? 'propagationpolicy.karmada.io/permanent-id' : 'clusterpropagationpolicy.karmada.io/permanent-id'"
    name: label
  - expression: oldObject.metadata.?labels[?variables.label].orValue('')
    name: id
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: policy-ids.flotilla.io
spec:
  policyName: policy-ids.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: override-policies.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - overridepolicies
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - clusteroverridepolicies
  validations:
  - expression: "!has(object.metadata.namespace) || object.spec.?resourceSelectors.orValue([]) .all(selector, selector[?'namespace'].orValue('') in ['', string(object.metadata.namespace)])"
    message: "spec.resourceSelectors: a namespaced policy can select only in its own namespace"
  - expression: size(variables.rules) == 0 || !has(object.spec.targetCluster)
    message: "spec: set overrideRules or targetCluster, not both"
  - expression: >-
      size(variables.rules) == 0 || object.spec.?overriders.orValue({}) .all(sort,
      sort == 'fieldOverrider' || size(object.spec.overriders[sort]) == 0)
    message: "spec: set overrideRules or overriders, not both"
  - expression: >-
      object.spec.?targetCluster.?fieldSelector.?matchExpressions.orValue([])
      .all(test, test.key in ['provider', 'region', 'zone'] && test.operator in ['In',
      'NotIn'])
    message: "spec.targetCluster: fieldSelector takes only the keys provider, region and zone, and the operators In and NotIn"
  - expression: >-
      variables.rules.all(rule,
      rule.?targetCluster.?fieldSelector.?matchExpressions.orValue([]) .all(test, test.key in ['provider', 'region', 'zone'] &&
      test.operator in ['In', 'NotIn']))
    message: "spec.overrideRules[].targetCluster: fieldSelector takes only the keys provider, region and zone, and the operators In and NotIn"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?imageOverrider.orValue([]).all(o,
      (o.?predicate.?path.orValue('') == '' ||
      o.?predicate.?path.orValue('').startsWith('/'))))
    message: "spec.overrideRules[].overriders.imageOverrider: predicate.path must be a JSON pointer, which begins with '/'"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?labelsOverrider.orValue([]).all(o,
      o.value.all(key,
      (key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') &&
      key.indexOf('/') <= 253))))
    message: "spec.overrideRules[].overriders.labelsOverrider: each key must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?labelsOverrider.orValue([]).all(o,
      o.value.all(key,
      o.value[key].matches('^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$'))))
    message: "spec.overrideRules[].overriders.labelsOverrider: each value must be a label value: up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.rules.all(rule,
      rule.overriders.?annotationsOverrider.orValue([]).all(o, o.value.all(key,
      (key.lowerAscii().matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && key.lowerAscii().indexOf('/') <= 253))))
    message: "spec.overrideRules[].overriders.annotationsOverrider: each key must be a label key: an optional DNS prefix and '/', then up to 63 letters, digits, '-', '_' or '.'"
  - expression: >-
      variables.rules.all(rule,
      rule.overriders.?annotationsOverrider.orValue([]).all(o, o.value.map(key, size(key) + size(bytes(o.value[key]))).sum() <= 262144))
    message: "spec.overrideRules[].overriders.annotationsOverrider: annotations cannot exceed 256 KiB"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?fieldOverrider.orValue([]).all(o,
      (size(o.?json.orValue([])) > 0) != (size(o.?yaml.orValue([])) > 0)))
    message: "spec.overrideRules[].overriders.fieldOverrider: set exactly one of json and yaml"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?fieldOverrider.orValue([]).all(o,
      (o.fieldPath == '' || o.fieldPath.startsWith('/'))))
    message: "spec.overrideRules[].overriders.fieldOverrider: fieldPath must be a JSON pointer, which begins with '/'"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?fieldOverrider.orValue([]).all(o,
      (o.?json.orValue([]) + o.?yaml.orValue([])).all(op, (op.subPath == '' ||
      op.subPath.startsWith('/')))))
    message: "spec.overrideRules[].overriders.fieldOverrider: subPath must be a JSON pointer, which begins with '/'"
  - expression: >-
      variables.rules.all(rule, rule.overriders.?fieldOverrider.orValue([]).all(o,
      (o.?json.orValue([]) + o.?yaml.orValue([])).all(op, (has(op.value) && op.value !=
      null) != (op.operator == 'remove'))))
    message: "spec.overrideRules[].overriders.fieldOverrider: add and replace need a value, and remove takes none"
  variables:
  - expression: object.spec.?overrideRules.orValue([])
    name: rules
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: override-policies.flotilla.io
spec:
  policyName: override-policies.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: federated-resource-quotas.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - federatedresourcequotas
  validations:
  - expression: size(object.metadata.name) <= 63
    message: "metadata.name: a quota's name has at most 63 characters"
  - expression: >-
      object.spec.overall.all(key,
      key.matches('^((requests[.]|limits[.])?(cpu|memory|ephemeral-storage)|requests[.]storage)$') || key in variables.counts ||
      ((key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && key.indexOf('/') <= 253) && (key.contains('/') || key.matches('^(requests[.])?hugepages-'))))
    message: "spec.overall: each key is a resource of a ResourceQuota, such as cpu, limits.memory, pods or example.com/gpu"
  - expression: >-
      variables.lists.all(amounts, amounts.all(key,
      !quantity(string(amounts[key])).isLessThan(quantity('0'))))
    message: "spec: no amount can be negative"
  - expression: >-
      variables.lists.all(amounts, amounts.all(key, !(key in variables.counts ||
      (key.contains('/') && !key.contains('kubernetes.io/') &&
      !key.startsWith('requests.'))) || quantity(string(amounts[key])).isInteger() ||
      quantity(string(amounts[key])).asApproximateFloat() > 1e15 ||
      quantity(string(amounts[key])).compareTo(quantity(string(int(quantity(string(amounts[key])).asApproximateFloat() + 0.5)))) == 0))
    message: "spec: counts and extended resources take whole numbers"
  - expression: >-
      variables.assignments.all(it,
      it.clusterName.matches('^[a-z0-9]([-a-z0-9]{0,46}[a-z0-9])?$'))
    message: "spec.staticAssignments: clusterName is a DNS label of at most 48 characters"
  - expression: variables.hard.all(amounts, amounts.all(key, key in object.spec.overall))
    message: "spec.staticAssignments: each key of hard must also be in spec.overall"
  - expression: >-
      object.spec.overall.all(key, !variables.hard.exists(amounts, key in amounts) ||
      variables.hard.filter(amounts, key in amounts) .map(amounts,
      quantity(string(amounts[key])).asApproximateFloat()).sum() <=
      quantity(string(object.spec.overall[key])).asApproximateFloat() * 1.00000000000001)
    message: "spec.staticAssignments: together they cannot exceed spec.overall"
  variables:
  - expression: "['pods', 'services', 'services.nodeports', 'services.loadbalancers', 'secrets', 'configmaps', 'replicationcontrollers', 'resourcequotas', 'persistentvolumeclaims']"
    name: counts
  - expression: object.spec.?staticAssignments.orValue([])
    name: assignments
  - expression: variables.assignments.map(assignment, assignment.hard)
    name: hard
  - expression: "[object.spec.overall] + variables.hard"
    name: lists
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: federated-resource-quotas.flotilla.io
spec:
  policyName: federated-resource-quotas.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: multi-cluster-services.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - networking.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - multiclusterservices
  validations:
  - expression: object.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
    message: "metadata.name: it is that of a Service, a DNS label that begins with a letter"
  - expression: "['CrossCluster', 'LoadBalancer'].exists(one, object.spec.types.all(it, it == one))"
    message: "spec.types: it takes either CrossCluster or LoadBalancer"
  - expression: oldObject == null || object.spec.types == oldObject.spec.types
    message: spec.types cannot be changed
  - expression: >-
      variables.ports.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))
      && [variables.ports].all(items, items.all(item, items.indexOf(item) ==
      items.lastIndexOf(item)))
    message: "spec.ports: each name is a DNS label, and no two are the same"
  - expression: >-
      variables.clusters.all(name,
      name.matches('^[a-z0-9]([-a-z0-9]{0,46}[a-z0-9])?$'))
    message: "spec: the name of a provider or consumer is a DNS label of at most 48 characters"
  variables:
  - expression: >-
      object.spec.?ports.orValue([]).map(it, it.?name.orValue('')).filter(name, name
      != '')
    name: ports
  - expression: >-
      (object.spec.?providerClusters.orValue([]) +
      object.spec.?consumerClusters.orValue([])) .map(it, it.name)
    name: clusters
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: multi-cluster-services.flotilla.io
spec:
  policyName: multi-cluster-services.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cluster-taint-policies.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?spec != oldObject.?spec
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - policy.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - clustertaintpolicies
  validations:
  - expression: "[variables.pairs].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "spec.taints: no two taints can have the same key and effect"
  variables:
  - expression: object.spec.taints.map(taint, taint.key + ':' + taint.effect)
    name: pairs
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cluster-taint-policies.flotilla.io
spec:
  policyName: cluster-taint-policies.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: interpreter-webhooks.flotilla.io
spec:
  matchConditions:
  - expression: oldObject == null || object.?webhooks != oldObject.?webhooks
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - config.karmada.io
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - resourceinterpreterwebhookconfigurations
  validations:
  - expression: >-
      object.webhooks.all(hook,
      hook.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*[.]?$') && hook.name.matches('[.].') &&
      size(hook.name) <= 253 && !hook.name.matches('[^.]{64}'))
    message: "webhooks: name must be a domain name with at least two parts, such as replicas.example.com"
  - expression: "[object.webhooks.map(hook, hook.name)].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item)))"
    message: "webhooks: each name must be unique"
  - expression: >-
      object.webhooks.all(hook, !has(hook.timeoutSeconds) || (hook.timeoutSeconds >=
      1 && hook.timeoutSeconds <= 30))
    message: "webhooks: timeoutSeconds must be from 1 to 30"
  - expression: object.webhooks.all(hook, 'v1alpha1' in hook.interpreterContextVersions)
    message: "webhooks: interpreterContextVersions must include v1alpha1"
  - expression: >-
      object.webhooks.all(hook, hook.interpreterContextVersions.all(version,
      version.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')) &&
      [hook.interpreterContextVersions].all(items, items.all(item, items.indexOf(item) == items.lastIndexOf(item))))
    message: "webhooks: interpreterContextVersions must be version names, each listed once"
  - expression: variables.clients.all(client, has(client.url) != has(client.service))
    message: "webhooks[].clientConfig: set exactly one of url and service"
  - expression: >-
      variables.clients.all(client, !has(client.url) || (isURL(client.url) &&
      client.url.matches('^(?i)https://[^/?#@]+(/[^?#]*)?[?]?#?$')))
    message: webhooks[].clientConfig.url must be an https URL without user, query or fragment
  - expression: >-
      variables.services.all(service, service['namespace'] != '' && service.name !=
      '')
    message: webhooks[].clientConfig.service needs a namespace and a name
  - expression: >-
      variables.services.all(service, !has(service.port) || (service.port >= 1 &&
      service.port <= 65535))
    message: webhooks[].clientConfig.service.port must be from 1 to 65535
  - expression: >-
      variables.services.all(service,
      service.?path.orValue('').matches('^(/[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)*/?$'))
    message: >-
      webhooks[].clientConfig.service.path must begin with '/' and have segments of
      a-z, 0-9, '-' and '.'
  - expression: >-
      object.webhooks.all(hook, hook.?rules.orValue([]).all(rule, rule.all(list,
      size(rule[list]) == 1 || (size(rule[list]) > 1 && !('*' in rule[list])))))
    message: "webhooks[].rules: operations, apiGroups, apiVersions and kinds each need '*' alone or a list without it"
  - expression: >-
      object.webhooks.all(hook, hook.?rules.orValue([]).all(rule, !('' in
      rule.apiVersions) && !('' in rule.kinds)))
    message: "webhooks[].rules: apiVersions and kinds cannot hold the empty string"
  - expression: >-
      object.webhooks.all(hook, hook.?rules.orValue([]).all(rule,
      rule.operations.all(operation, operation in ['*', 'InterpretReplica', 'InterpretComponent',
      'ReviseReplica', 'Retain', 'AggregateStatus', 'InterpretStatus', 'InterpretHealth',
      'InterpretDependency'])))
    message: "webhooks[].rules: operations must be '*' or among InterpretReplica, InterpretComponent, ReviseReplica, Retain, AggregateStatus, InterpretStatus, InterpretHealth, InterpretDependency"
  variables:
  - expression: object.webhooks.map(hook, hook.clientConfig)
    name: clients
  - expression: >-
      variables.clients.filter(client, has(client.service)).map(client,
      client.service)
    name: services
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: interpreter-webhooks.flotilla.io
spec:
  policyName: interpreter-webhooks.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deletion-protection.flotilla.io
spec:
  matchConstraints:
    objectSelector:
      matchLabels:
        resourcetemplate.karmada.io/deletion-protected: Always
    resourceRules:
    - apiGroups:
      - "*"
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - "*"
  validations:
  - expression: "false"
    message: >-
      this object is protected from deletion; remove its label
      resourcetemplate.karmada.io/deletion-protected first
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deletion-protection.flotilla.io
spec:
  policyName: deletion-protection.flotilla.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cluster-selector.flotilla.io
spec:
  matchConditions:
  - expression: >-
      object.metadata.?annotations[?'flotilla.io/cluster-selector'] !=
      oldObject.metadata.?annotations[?'flotilla.io/cluster-selector']
    name: changed
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - namespaces
      - namespaces/status
      - namespaces/finalize
  validations:
  - expression: >-
      authorizer.group('policy.karmada.io').resource('clusterpropagationpolicies').check('update').allowed()
    message: >-
      only those who may update ClusterPropagationPolicies can change
      flotilla.io/cluster-selector
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cluster-selector.flotilla.io
spec:
  policyName: cluster-selector.flotilla.io
  validationActions:
  - Deny
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serviceexports.multicluster.x-k8s.io
spec:
  group: multicluster.x-k8s.io
  names:
    categories:
    - multicluster
    kind: ServiceExport
    listKind: ServiceExportList
    plural: serviceexports
    shortNames:
    - svcex
    singular: serviceexport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Offers the endpoints of the Service of the same name, in each cluster that this
          object is sent to.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: Stored for other controllers.
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Stored for other controllers.
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serviceimports.multicluster.x-k8s.io
spec:
  group: multicluster.x-k8s.io
  names:
    categories:
    - multicluster
    kind: ServiceImport
    listKind: ServiceImportList
    plural: serviceimports
    shortNames:
    - svcim
    singular: serviceimport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Makes the exported endpoints of its name reachable through a derived Service.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: The derived Service.
            properties:
              ips:
                description: "Has no effect: each member gives the Service an address."
                items:
                  type: string
                type: array
              ports:
                description: The Service's ports. Their names must be those of the exported Service.
                items:
                  description: One port of a derived Service.
                  properties:
                    appProtocol:
                      description: A hint for proxies, such as http.
                      type: string
                    name:
                      description: Needed if there are several ports.
                      type: string
                    port:
                      description: The number on which the Service listens.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    protocol:
                      description: TCP, UDP or SCTP. The default is TCP.
                      type: string
                  required:
                  - port
                  type: object
                type: array
              type:
                description: |-
                  Whether the Service has an address of its own.
                  - ClusterSetIP: It has one in each member.
                  - Headless: Its name resolves to the endpoints.
                enum:
                - ClusterSetIP
                - Headless
                type: string
            required:
            - type
            - ports
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Stored for other controllers.
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
