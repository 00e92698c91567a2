# Kubeflow's training jobs and notebooks.

- group: kubeflow.org
  kinds: [PyTorchJob]
  versions: [v1]
  components:
    - {name: master, at: spec.pytorchReplicaSpecs.Master, count: [replicas], default: 1}
    - {name: worker, at: spec.pytorchReplicaSpecs.Worker, count: [replicas], default: 1}
  counts: [spec.pytorchReplicaSpecs.*.replicas]
  dependencies: {pods: [spec.pytorchReplicaSpecs.*.template]}
  status: &training-status
    startTime: earliest
    completionTime: latestOfAll
    lastReconcileTime: latest
    replicaStatuses: {fields: {"*": {fields: {active: sumOrOmit, succeeded: sumOrOmit, failed: sumOrOmit}}}}
    conditions: &training-conditions
      conditions: {end: [Succeeded], any: [Created, Running, Restarting, Suspended, Failed]}
  required: &training-required {conditions: [], replicaStatuses: {}}
  healthy: &not-failed
    all:
      - present: status.conditions
      - not: {is: [status.conditions(type=Failed).status, ["True"]]}
  finished: &ended
    any:
      - is: [status.conditions(type=Succeeded).status, ["True"]]
      - is: [status.conditions(type=Failed).status, ["True"]]
  timeToLive: &time-to-live spec.runPolicy.ttlSecondsAfterFinished

- group: kubeflow.org
  kinds: [TFJob]
  versions: [v1]
  components:
    - {name: ps, at: spec.tfReplicaSpecs.PS, count: [replicas], default: 1}
    - {name: worker, at: spec.tfReplicaSpecs.Worker, count: [replicas], default: 1}
    - {name: chief, at: spec.tfReplicaSpecs.Chief, count: [replicas], default: 1}
    - {name: master, at: spec.tfReplicaSpecs.Master, count: [replicas], default: 1}
    - {name: evaluator, at: spec.tfReplicaSpecs.Evaluator, count: [replicas], default: 1}
  counts: [spec.tfReplicaSpecs.*.replicas]
  dependencies: {pods: [spec.tfReplicaSpecs.*.template]}
  status: *training-status
  required: *training-required
  healthy: *not-failed
  finished: *ended
  timeToLive: *time-to-live

- group: kubeflow.org
  kinds: [MPIJob]
  versions: [v1, v2beta1]
  components:
    - {name: Launcher, at: spec.mpiReplicaSpecs.Launcher, count: [replicas], default: 1}
    - {name: Worker, at: spec.mpiReplicaSpecs.Worker, count: [replicas], default: 0}
  counts: [spec.mpiReplicaSpecs.*.replicas]
  dependencies: {pods: [spec.mpiReplicaSpecs.*.template]}
  reflect: [conditions, replicaStatuses, startTime, completionTime, lastReconcileTime]
  copySoleMember: true
  status:
    startTime: earliest
    completionTime: latestOfAll
    lastReconcileTime: latest
    replicaStatuses: {fields: {"*": {fields: {active: sum, succeeded: sum, failed: sum}}}}
    conditions: *training-conditions
  required: *training-required
  healthy:
    all:
      - present: status.conditions.*
      - *not-failed
  finished: *ended
  timeToLive: *time-to-live

- group: kubeflow.org
  kinds: [Notebook]
  versions: [v1beta1, v1]
  replicas: {default: 1, pod: [spec.template]}
  dependencies: {pods: [spec.template]}
  reflect: [readyReplicas, containerState, conditions]
  copySoleMember: true
  status:
    readyReplicas: sum
    containerState: {worst: {order: [terminated, waiting], success: running}}
    conditions: {conditions: {all: [Ready]}}
  required: {conditions: [], containerState: {}, readyReplicas: 0}
  healthy:
    any:
      - present: status.containerState.running
      - is: [status.containerState.waiting.reason, [ContainerCreating]]
      - all:
          - present: status.containerState.terminated
          - not: {positive: status.containerState.terminated.exitCode}
          - not: {is: [status.containerState.terminated.reason, [Error, OOMKilled, ContainerCannotRun]]}
