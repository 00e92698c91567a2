# Argo Workflows and Argo Rollouts.

- group: argoproj.io
  kinds: [Workflow]
  versions: [v1alpha1]
  # The spec holds its pods' placement and volumes directly.
  replicas: {count: spec.parallelism, default: 1, isLimit: true, podSpec: spec}
  dependencies:
    podSpecs: [spec, spec.templates.*]
    # The second `*` stands for a template's `container` or `script`.
    configMaps: [spec.templates.*.*.envFrom.*.configMapRef.name, spec.templates.*.*.env.*.valueFrom.configMapKeyRef.name]
    secrets: [spec.templates.*.*.envFrom.*.secretRef.name, spec.templates.*.*.env.*.valueFrom.secretKeyRef.name]
    serviceAccounts: [spec.executor.serviceAccountName]
  # A Workflow has no status subresource, so an update without the status would restart it.
  retain: [status]
  status:
    phase: {worst: {order: [Error, Failed, Running, Pending], success: Succeeded, with: [message]}}
    progress: sumFractions
    startedAt: earliest
    finishedAt: latestOfAll
    estimatedDuration: largest
    resourcesDuration: {fields: {"*": sum}}
    conditions:
      conditions: {all: [Completed], any: [PodRunning, SpecWarning, SpecError, MetricsError, ArtifactGCError]}
  healthy: {is: [status.phase, [Pending, Running, Succeeded]]}
  finished: {is: [status.phase, [Succeeded, Failed, Error]]}
  timeToLive: spec.ttlStrategy

- group: argoproj.io
  kinds: [Rollout]
  versions: [v1alpha1]
  replicas: {count: spec.replicas, default: 1, pod: [spec.template]}
  dependencies: {pods: [spec.template]}
  reflect: [observedGeneration, phase, message, replicas, updatedReplicas, readyReplicas, availableReplicas,
            HPAReplicas, selector, currentPodHash, stableRS, currentStepIndex, conditions]
  generations: true
  status:
    observedGeneration: generationAsText
    phase:
      worst:
        order: [Degraded, Paused, Progressing]
        success: Healthy
        with: [message, currentPodHash, stableRS, currentStepIndex]
    replicas: sum
    updatedReplicas: sum
    readyReplicas: sum
    availableReplicas: sum
    HPAReplicas: sum
    selector: first
    conditions: {conditions: {all: [Available, Healthy, Completed], any: [Paused, InvalidSpec, ReplicaFailure]}}
  healthy:
    all:
      - equal: [status.observedGeneration, metadata.generation]
      - is: [status.phase, [Healthy]]
