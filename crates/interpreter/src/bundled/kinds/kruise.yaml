# OpenKruise workloads.

- group: apps.kruise.io
  kinds: [CloneSet]
  versions: [v1alpha1, v1beta1]
  replicas: &scaled {count: spec.replicas, default: 1, pod: [spec.template]}
  dependencies: &pod-template {pods: [spec.template]}
  reflect: [replicas, readyReplicas, availableReplicas, updatedReplicas, updatedReadyReplicas,
            expectedUpdatedReplicas, currentRevision, updateRevision, labelSelector, observedGeneration]
  generations: true
  status:
    observedGeneration: generation
    replicas: sum
    readyReplicas: sum
    availableReplicas: sum
    updatedReplicas: sum
    updatedReadyReplicas: sum
    expectedUpdatedReplicas: sum
    currentRevision: text
    updateRevision: text
    labelSelector: text
  healthy: &rolled-out
    all:
      - equal: [status.observedGeneration, metadata.generation]
      - atLeast: [status.updatedReplicas, spec.replicas]
      - atLeast: [status.availableReplicas, status.updatedReplicas]

- group: apps.kruise.io
  kinds: [StatefulSet]
  versions: [v1alpha1, v1beta1]
  replicas: *scaled
  dependencies: *pod-template
  reflect: [replicas, readyReplicas, availableReplicas, currentReplicas, updatedReplicas, updatedReadyReplicas,
            currentRevision, updateRevision, observedGeneration]
  generations: true
  status:
    observedGeneration: generation
    replicas: sum
    readyReplicas: sum
    availableReplicas: sum
    currentReplicas: sum
    updatedReplicas: sum
    updatedReadyReplicas: sum
    currentRevision: text
    updateRevision: text
  healthy: *rolled-out

- group: apps.kruise.io
  kinds: [UnitedDeployment]
  versions: [v1alpha1, v1beta1]
  replicas: {count: spec.replicas, default: 1, pod: [spec.template.*.spec.template, spec.template]}
  dependencies: {pods: [spec.template.*.spec.template, spec.template]}
  reflect: [replicas, readyReplicas, availableReplicas, unavailableReplicas, updatedReplicas, conditions,
            observedGeneration]
  generations: true
  status:
    observedGeneration: generation
    replicas: sum
    readyReplicas: sum
    availableReplicas: sumOrOmit
    unavailableReplicas: sumOrOmit
    updatedReplicas: sum
    conditions: {conditions: {any: [SubsetFailure]}}
  required: {currentRevision: ""}
  healthy:
    all:
      - present: status
      - equal: [status.observedGeneration, metadata.generation]
      - atLeast: [status.updatedReplicas, spec.replicas]
      # Where Kruise reports no available replicas for this kind, the ready ones decide.
      - any:
          - atLeast: [status.availableReplicas, status.updatedReplicas]
          - all: [{not: {present: status.availableReplicas}}, {atLeast: [status.readyReplicas, status.updatedReplicas]}]

- group: apps.kruise.io
  kinds: [DaemonSet]
  versions: [v1alpha1, v1beta1]
  dependencies: *pod-template
  reflect: [currentNumberScheduled, desiredNumberScheduled, updatedNumberScheduled, numberMisscheduled, numberReady,
            numberAvailable, numberUnavailable, daemonSetHash, updateRevision, observedGeneration]
  generations: true
  status:
    observedGeneration: generation
    currentNumberScheduled: sum
    desiredNumberScheduled: sum
    updatedNumberScheduled: sum
    numberMisscheduled: sum
    numberReady: sum
    numberAvailable: sum
    numberUnavailable: sum
    daemonSetHash: text
    updateRevision: last
  healthy:
    all:
      - equal: [status.observedGeneration, metadata.generation]
      - atLeast: [status.updatedNumberScheduled, status.desiredNumberScheduled]
      - atLeast: [status.numberAvailable, status.updatedNumberScheduled]

- group: apps.kruise.io
  kinds: [SidecarSet]
  versions: [v1alpha1, v1beta1]
  # It adds containers to other workloads' pods and has none of its own.
  replicas: {default: 0}
  dependencies: {podSpecs: [spec]}
  reflect: [matchedPods, updatedPods, readyPods]
  status: {matchedPods: sum, updatedPods: sum, readyPods: sum}
  healthy:
    all:
      - present: status
      - atLeast: [status.updatedPods, status.matchedPods]

- group: apps.kruise.io
  kinds: [BroadcastJob]
  versions: [v1alpha1, v1beta1]
  replicas: {count: spec.parallelism, default: 1, pod: [spec.template]}
  dependencies: *pod-template
  retain: [spec.template.metadata.labels]
  reflect: [active, succeeded, failed, desired, phase, startTime, completionTime, conditions]
  status:
    active: sum
    succeeded: sum
    failed: sum
    desired: sum
    phase: {worst: {order: [failed, paused, running], success: completed}}
    conditions: {conditions: {end: [Complete], any: [Failed]}}
  healthy:
    all:
      - positive: status.desired
      - not: {positive: status.failed}
      - any: [{positive: status.active}, {positive: status.succeeded}]
  finished: {is: [status.phase, [completed, failed]]}
  timeToLive: spec.completionPolicy.ttlSecondsAfterFinished

- group: apps.kruise.io
  kinds: [AdvancedCronJob]
  versions: [v1alpha1, v1beta1]
  dependencies:
    pods: [spec.template.jobTemplate.spec.template, spec.template.broadcastJobTemplate.spec.template]
  status: {type: text, active: concat, lastScheduleTime: latest}
