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
      # Only CloneSet's v1alpha1 has the first path.
      - any:
          - updated: [status.updatedReplicas, spec.replicas, spec.updateStrategy.partition]
          - updated: [status.updatedReplicas, spec.replicas, spec.updateStrategy.rollingUpdate.partition]
      - atLeast: [status.availableReplicas, spec.replicas]
      - atLeast: [status.availableReplicas, status.updatedReplicas]
      # During a surge, old pods could stand in for new ones that never start.
      - atLeast: [status.availableReplicas, status.replicas]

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
    updatedReadyReplicas: sumOrOmit
    currentRevision: text
    updateRevision: text
  healthy: *rolled-out

- group: apps.kruise.io
  kinds: [UnitedDeployment]
  versions: [v1alpha1, v1beta1]
  replicas: {count: spec.replicas, default: 1, pod: [spec.template.*.spec.template, spec.template]}
  dependencies: {pods: [spec.template.*.spec.template, spec.template]}
  reflect: [replicas, readyReplicas, updatedReplicas, conditions, observedGeneration]
  generations: true
  status:
    observedGeneration: generation
    replicas: sum
    readyReplicas: sum
    updatedReplicas: sum
    conditions: {conditions: {any: [SubsetFailure]}}
  required: {currentRevision: ""}
  healthy:
    all:
      - present: status
      - equal: [status.observedGeneration, metadata.generation]
      - updated: [status.updatedReplicas, spec.replicas, spec.updateStrategy.manualUpdate.partitions.*]
      - atLeast: [status.readyReplicas, spec.replicas]
      - atLeast: [status.readyReplicas, status.replicas]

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
    # v1alpha1 has the first, and v1beta1 the second.
    daemonSetHash: text
    updateRevision: last
  healthy:
    all:
      - equal: [status.observedGeneration, metadata.generation]
      - updated:
          [status.updatedNumberScheduled, status.desiredNumberScheduled, spec.updateStrategy.rollingUpdate.partition]
      - atLeast: [status.numberAvailable, status.desiredNumberScheduled]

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
      - current: status
      - updated: [status.updatedPods, status.matchedPods, spec.updateStrategy.partition]
      - atLeast: [status.readyPods, status.matchedPods]

- group: apps.kruise.io
  kinds: [BroadcastJob]
  versions: [v1alpha1, v1beta1]
  replicas: {count: spec.parallelism, default: 1, isLimit: true, pod: [spec.template]}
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
    secrets: [spec.template.imageListPullJobTemplate.spec.pullSecrets.*]
  status: {type: text, active: concat, lastScheduleTime: latest}
