# KubeRay.

- group: ray.io
  kinds: [RayCluster]
  versions: [v1]
  components:
    - {name: ray-head, at: spec.headGroupSpec, default: 1}
    - {name: worker, nameFrom: groupName, firstNumber: 1, at: spec.workerGroupSpecs.*,
       count: [replicas], default: 0, isWorkerGroup: true}
  counts: [spec.workerGroupSpecs.*.replicas]
  dependencies:
    pods: [spec.headGroupSpec.template, spec.workerGroupSpecs.*.template]
    secrets: [spec.authOptions.secretName,
              spec.gcsFaultToleranceOptions.*.valueFrom.secretKeyRef.name]
    configMaps: [spec.gcsFaultToleranceOptions.*.valueFrom.configMapKeyRef.name]
  copySoleMember: true
  status:
    observedGeneration: generation
    conditions:
      conditions:
        all: [HeadPodReady, RayClusterProvisioned]
        any: [ReplicaFailure, RayClusterReplicaFailure, RayClusterSuspending, RayClusterSuspended]
    state: {worst: {order: [failed, unhealthy, suspended], success: ready, with: [stateTransitionTimes]}}
    readyWorkerReplicas: sum
    availableWorkerReplicas: sum
    desiredWorkerReplicas: sum
    minWorkerReplicas: sum
    maxWorkerReplicas: sum
    desiredCPU: sumQuantities
    desiredMemory: sumQuantities
    desiredGPU: sumQuantities
    desiredTPU: sumQuantities
    lastUpdateTime: latest
    endpoints: first
    head: first
  healthy:
    all:
      - is: [status.conditions(type=HeadPodReady).status, ["True"]]
      - is: [status.conditions(type=RayClusterProvisioned).status, ["True"]]
      # That condition stays true after the first success.
      - atLeast: [status.readyWorkerReplicas, status.desiredWorkerReplicas]
      - not: {is: [status.conditions(type=ReplicaFailure).status, ["True"]]}
      - not: {is: [status.conditions(type=RayClusterReplicaFailure).status, ["True"]]}

- group: ray.io
  kinds: [RayJob]
  versions: [v1]
  components:
    - {name: ray-head, at: spec.rayClusterSpec.headGroupSpec, default: 1}
    - {name: worker, nameFrom: groupName, firstNumber: 1, at: spec.rayClusterSpec.workerGroupSpecs.*,
       count: [replicas], default: 0, isWorkerGroup: true}
  counts: [spec.rayClusterSpec.workerGroupSpecs.*.replicas]
  dependencies:
    pods: [spec.rayClusterSpec.headGroupSpec.template, spec.rayClusterSpec.workerGroupSpecs.*.template,
           spec.submitterPodTemplate]
    secrets: [spec.rayClusterSpec.authOptions.secretName,
              spec.rayClusterSpec.gcsFaultToleranceOptions.*.valueFrom.secretKeyRef.name]
    configMaps: [spec.rayClusterSpec.gcsFaultToleranceOptions.*.valueFrom.configMapKeyRef.name]
  copySoleMember: true
  status:
    observedGeneration: generation
    jobStatus: {worst: {order: [FAILED, STOPPED, RUNNING, PENDING], success: SUCCEEDED}}
    jobDeploymentStatus:
      worst:
        order: [Failed, ValidationFailed, Running, Retrying, Suspending, Suspended, Waiting, Initializing]
        success: Complete
        with: [reason, message]
  healthy:
    any:
      - is: [status.jobDeploymentStatus, [Running]]
      - all: [{is: [status.jobDeploymentStatus, [Complete]]}, {is: [status.jobStatus, [SUCCEEDED]]}]
  # `ttlSecondsAfterFinished` is sent, because it is what shuts down the job's RayCluster.
  finished: {is: [status.jobDeploymentStatus, [Complete, Failed]]}

- group: ray.io
  kinds: [RayService]
  versions: [v1]
  sizedBy: rayService
  counts: [spec.rayClusterConfig.workerGroupSpecs.*.replicas]
  dependencies:
    pods: [spec.rayClusterConfig.headGroupSpec.template, spec.rayClusterConfig.workerGroupSpecs.*.template]
    secrets: [spec.rayClusterConfig.authOptions.secretName,
              spec.rayClusterConfig.gcsFaultToleranceOptions.*.valueFrom.secretKeyRef.name]
    configMaps: [spec.rayClusterConfig.gcsFaultToleranceOptions.*.valueFrom.configMapKeyRef.name]
  copySoleMember: true
  status:
    observedGeneration: generation
    conditions: {conditions: {all: [Ready], any: [UpgradeInProgress, RollbackInProgress, Suspending, Suspended]}}
    serviceStatus: {worst: {order: [], success: Running}}
    numServeEndpoints: sum
    lastUpdateTime: latest
    pendingServiceStatus: first
    activeServiceStatus:
      fields:
        "*": first
        applicationStatuses:
          fields:
            "*": {worst: {by: status, order: [DEPLOY_FAILED, UNHEALTHY, DELETING, DEPLOYING, NOT_STARTED, RUNNING]}}
  healthy: {is: [status.conditions(type=Ready).status, ["True"]]}
