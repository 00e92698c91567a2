# Test cases for the rules in kinds/. `Case` in tests.rs describes the form.

- name: a CloneSet is sized by its template and observed once both members have this generation
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    metadata: {generation: 4, annotations: {resourcetemplate.karmada.io/generation: "9"}}
    spec:
      replicas: 2
      template: &pod
        spec:
          containers: [{resources: {requests: {cpu: 250m}}, envFrom: [{secretRef: {name: till}}]}]
    status: {observedGeneration: 4, updatedReplicas: 2, availableReplicas: 2, collisionCount: 1}
  replicas: [2, &quarter-core {resourceRequest: {cpu: 250m}}]
  revised: [5, {replicas: 5, template: *pod}]
  dependencies: [Secret/till]
  healthy: true
  reflected: {observedGeneration: 4, updatedReplicas: 2, availableReplicas: 2, generation: 4, resourceTemplateGeneration: 9}
  members:
    - {replicas: 2, readyReplicas: 1, generation: 7, observedGeneration: 7, resourceTemplateGeneration: 4}
    - {replicas: 3, updateRevision: r2, generation: 1, observedGeneration: 1, resourceTemplateGeneration: 4}
  status: {observedGeneration: 4, replicas: 5, readyReplicas: 1, availableReplicas: 0, updatedReplicas: 0,
           updatedReadyReplicas: 0, expectedUpdatedReplicas: 0, currentRevision: "", updateRevision: r2, labelSelector: ""}

- name: a StatefulSet keeps its observedGeneration while a member's controller lags
  object:
    apiVersion: apps.kruise.io/v1beta1
    kind: StatefulSet
    metadata: {generation: 4}
    status: {observedGeneration: 3}
  healthy: false
  replicas: [1, null]
  members: [{replicas: 1, generation: 7, observedGeneration: 6, resourceTemplateGeneration: 4}]
  status: {observedGeneration: 3, replicas: 1, readyReplicas: 0, availableReplicas: 0, currentReplicas: 0,
           updatedReplicas: 0, currentRevision: "", updateRevision: ""}

- name: a UnitedDeployment's pods are those of its subset template
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: UnitedDeployment
    spec: {replicas: 3, template: {deploymentTemplate: {spec: {template: *pod}}}}
    status: {updatedReplicas: 3, readyReplicas: 3}
  replicas: [3, *quarter-core]
  dependencies: [Secret/till]
  healthy: true

- name: a DaemonSet with an unavailable pod is unhealthy
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: DaemonSet
    status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}
  healthy: false

- name: a SidecarSet has no replicas and names its dependencies directly
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: SidecarSet
    spec: {volumes: [{configMap: {name: proxy}}]}
    status: {matchedPods: 0}
  replicas: [0, null]
  dependencies: [ConfigMap/proxy]
  healthy: true

- name: a SidecarSet whose updated pods crash is not healthy
  object: {apiVersion: apps.kruise.io/v1alpha1, kind: SidecarSet, status: {matchedPods: 2, updatedPods: 2, readyPods: 0}}
  healthy: false

- name: a RayCluster that has lost its workers is not healthy
  object:
    apiVersion: ray.io/v1
    kind: RayCluster
    status:
      desiredWorkerReplicas: 2
      conditions: [{type: HeadPodReady, status: "True"}, {type: RayClusterProvisioned, status: "True"}]
  healthy: false

- name: a BroadcastJob is not complete while a member still runs
  object: {apiVersion: apps.kruise.io/v1alpha1, kind: BroadcastJob, spec: {template: {}}}
  retained:
    - {spec: {template: {metadata: {labels: {run: "1"}}}}}
    - {spec: {template: {metadata: {labels: {run: "1"}}}}}
  members:
    - {desired: 1, succeeded: 1, phase: completed, conditions: [{type: Complete, status: "True", reason: Complete}]}
    - {desired: 2, active: 2, phase: running}
  status: {desired: 3, active: 2, succeeded: 1, failed: 0, phase: running}

- name: an AdvancedCronJob lists every active job and the latest start
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: AdvancedCronJob
    spec: {template: {jobTemplate: {spec: {template: *pod}}}}
  dependencies: [Secret/till]
  members:
    - {type: Job, active: [{name: a}], lastScheduleTime: "2031-03-01T10:00:00Z"}
    - {type: Job, active: [{name: b}], lastScheduleTime: "2031-03-01T11:00:00+02:00"}
  status: {type: Job, active: [{name: a}, {name: b}], lastScheduleTime: "2031-03-01T10:00:00Z"}

- name: one failing member makes a HelmRelease not ready, in the template's generations
  object:
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {generation: 2}
    spec: {valuesFrom: [{kind: Secret, name: keys}, {kind: ConfigMap, name: sizes}], serviceAccountName: helm}
    status: {failures: 9, conditions: [{type: Ready, status: "True", reason: UpgradeSucceeded}]}
  healthy: true
  dependencies: [Secret/keys, ConfigMap/sizes, ServiceAccount/helm]
  members:
    - {generation: 5, observedGeneration: 5, resourceTemplateGeneration: 2,
       conditions: [{type: Ready, status: "True", reason: UpgradeSucceeded, message: done, observedGeneration: 5}]}
    - {generation: 8, observedGeneration: 8, resourceTemplateGeneration: 2, failures: 1,
       conditions: [{type: Ready, status: "False", reason: UpgradeFailed, message: timeout, observedGeneration: 8},
                    {type: Stalled, status: "True", reason: RetriesExceeded}]}
  status:
    observedGeneration: 2
    failures: 1
    conditions:
      - {type: Ready, status: "False", reason: UpgradeFailed, message: member2=timeout, observedGeneration: 2}
      - {type: Stalled, status: "True", reason: RetriesExceeded}

- name: a Kustomization's suspension is the template's
  object:
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    spec: {path: apps, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}}
  dependencies: [ConfigMap/vars]
  retained:
    - {spec: {path: old, suspend: true}}
    - {spec: {path: apps, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}}}

- name: members that agree on a GitRepository share one condition
  object: {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {generation: 1}}
  members:
    - &fetched {resourceTemplateGeneration: 1, artifact: {revision: r1},
                conditions: [{type: Ready, status: "True", message: stored}]}
    - *fetched
  status: {observedGeneration: 1, artifact: {revision: r1},
           conditions: [{type: Ready, status: "True", message: "member1=stored, member2=stored"}]}

- name: a GitRepository is not known to be ready while a member is silent
  object: {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {generation: 1}}
  reflected: {}
  members: [*fetched, {}]
  status: {observedGeneration: 0, artifact: {revision: r1},
           conditions: [{type: Ready, status: Unknown, reason: AwaitingMembers, message: not reported by member2}]}

- name: a Bucket that no member reports on any more loses what they said
  object:
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: Bucket
    metadata: {generation: 2}
    status: {observedGeneration: 1, url: old, conditions: [{type: Ready, status: "True"}]}
  members: [null]
  status: {observedGeneration: 1, url: ""}

- name: an OCIRepository needs its credentials
  object:
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: OCIRepository
    spec: {secretRef: {name: pull}, certSecretRef: {name: ca}, proxySecretRef: {name: ""}}
  dependencies: [Secret/pull, Secret/ca]
  healthy: false

- name: an OCI HelmRepository is healthy without a status
  object: {apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, spec: {type: oci}}
  healthy: true

- name: a packaged HelmChart is healthy
  object:
    apiVersion: source.toolkit.fluxcd.io/v1beta2
    kind: HelmChart
    status: {observedGeneration: 3, conditions: &packaged [{type: Ready, status: "True", reason: ChartPackageSucceeded}]}
  healthy: true
  reflected: {observedGeneration: 3, conditions: *packaged}

- name: a PyTorchJob fails with its first member and has no completion time yet
  object:
    apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    spec: {pytorchReplicaSpecs: {Master: {template: *pod}, Worker: {replicas: 4}}}
  components: [{name: master, replicas: 1, replicaRequirements: *quarter-core}, {name: worker, replicas: 4}]
  members:
    - {startTime: "2031-03-01T10:05:00Z", completionTime: "2031-03-01T10:09:00Z", replicaStatuses: {Worker: {failed: 1}},
       conditions: [{type: Running, status: "False"}, {type: Failed, status: "True"}]}
    - {startTime: "2031-03-01T10:00:00Z", replicaStatuses: {Worker: {active: 2}},
       conditions: [{type: Running, status: "True"}]}
  status: {startTime: "2031-03-01T10:00:00Z", replicaStatuses: {Worker: {active: 2, failed: 1}},
           conditions: [{type: Running, status: "True"}, {type: Failed, status: "True"}]}

- name: a failed TFJob is unhealthy
  object: {apiVersion: kubeflow.org/v1, kind: TFJob, status: {conditions: [{type: Failed, status: "True"}]}}
  healthy: false

- name: an MPIJob that nobody has reported on gets no status
  object: {apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {mpiReplicaSpecs: {Launcher: {}, Worker: {}}}}
  components: [{name: Launcher, replicas: 1}, {name: Worker, replicas: 0}]
  members: [null, null]

- name: a Notebook shows the container that does not run
  object: {apiVersion: kubeflow.org/v1, kind: Notebook, status: {containerState: {terminated: {exitCode: 137}}}}
  healthy: false
  members:
    - {readyReplicas: 1, containerState: {running: {startedAt: "2031-03-01T10:00:00Z"}}}
    - {containerState: {waiting: {reason: ErrImagePull}}}
  status: {readyReplicas: 1, containerState: {waiting: {reason: ErrImagePull}}, conditions: []}

- name: a RayCluster sums quantities and numbers its unnamed groups
  object:
    apiVersion: ray.io/v1
    kind: RayCluster
    spec: {headGroupSpec: {}, workerGroupSpecs: [{groupName: big, replicas: 2}, {template: *pod}]}
  components:
    - {name: ray-head, replicas: 1}
    - {name: big, replicas: 2}
    - {name: worker-2, replicas: 0, replicaRequirements: *quarter-core}
  members: [{state: ready, desiredCPU: 1500m, desiredMemory: 1Gi}, {desiredCPU: "2", desiredMemory: 512Mi}]
  status: {desiredCPU: 3500m, desiredMemory: 1536Mi, desiredGPU: "0", desiredTPU: "0", readyWorkerReplicas: 0,
           availableWorkerReplicas: 0, desiredWorkerReplicas: 0, minWorkerReplicas: 0, maxWorkerReplicas: 0}

- name: a RayJob runs until its last member has finished
  object: {apiVersion: ray.io/v1, kind: RayJob}
  members:
    - {jobStatus: SUCCEEDED, jobDeploymentStatus: Complete, message: finished}
    - {jobStatus: RUNNING, jobDeploymentStatus: Running, message: step 3}
  status: {jobStatus: RUNNING, jobDeploymentStatus: Running, message: step 3}

- name: a RayService on one member shows all of its status, under the template's generation
  object:
    apiVersion: ray.io/v1
    kind: RayService
    metadata: {generation: 6}
    spec:
      rayClusterConfig: {headGroupSpec: {template: {}}, workerGroupSpecs: [{replicas: 1, template: *pod}, {replicas: 3}]}
  replicas: [5, *quarter-core]
  revised:
    - 9
    - rayClusterConfig: {headGroupSpec: {template: {}}, workerGroupSpecs: [{replicas: 2, template: *pod}, {replicas: 6}]}
  members: [{observedGeneration: 1, serviceStatus: Running, other: kept}]
  status: {observedGeneration: 6, serviceStatus: Running, other: kept}

- name: a Workflow succeeds with its last member and keeps the member's status
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    spec: &steps {nodeSelector: {disk: ssd}, volumes: [{secret: {secretName: deploy}}]}
  replicas: [1, {nodeClaim: {nodeSelector: {disk: ssd}}}]
  dependencies: [Secret/deploy]
  retained: [{status: {phase: Running}}, {spec: *steps, status: {phase: Running}}]
  members:
    - &finished {phase: Succeeded, progress: 2/2, finishedAt: "2031-03-01T10:09:00Z", nodes: {a: {}}}
    - {phase: Succeeded, progress: 3/3, finishedAt: "2031-03-01T10:07:00Z"}
  status: {phase: Succeeded, progress: 5/5, finishedAt: "2031-03-01T10:09:00Z"}

- name: a Workflow has not succeeded while a member is silent
  object: {apiVersion: argoproj.io/v1alpha1, kind: Workflow}
  members: [*finished, null]
  status: {progress: 2/2}

- name: a Rollout spells its observedGeneration as text
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Rollout
    metadata: {generation: 3}
    status: {observedGeneration: "3", phase: Healthy}
  healthy: true
  members:
    - {phase: Healthy, replicas: 2, generation: 5, observedGeneration: "5", resourceTemplateGeneration: 3}
    - {phase: Paused, message: CanaryPauseStep, currentStepIndex: 1, replicas: 2, generation: 2,
       observedGeneration: "2", resourceTemplateGeneration: 3}
  status: {observedGeneration: "3", phase: Paused, message: CanaryPauseStep, currentStepIndex: 1, replicas: 4,
           updatedReplicas: 0, readyReplicas: 0, availableReplicas: 0, HPAReplicas: 0}

- name: a Volcano Job takes the failed member's state and history
  object:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    spec: {tasks: [{minAvailable: 2, replicas: 5}, {name: reduce, replicas: 3}]}
  components: [{name: task-0, replicas: 2}, {name: reduce, replicas: 3}]
  members:
    - {state: {phase: Running}, running: 2, runningDuration: 1h2m3.5s, taskStatusCount: {reduce: {phase: {Running: 2}}}}
    - {state: {phase: Failed}, runningDuration: 90s, taskStatusCount: {reduce: {phase: {Running: 1}}},
       conditions: [{status: Failed}]}
  status: {state: {phase: Failed}, conditions: [{status: Failed}], running: 2, runningDuration: 1h2m3.5s,
           taskStatusCount: {reduce: {phase: {Running: 3}}}}

- name: a FlinkDeployment has a task manager for each group of slots
  object:
    apiVersion: flink.apache.org/v1beta1
    kind: FlinkDeployment
    spec:
      job: {parallelism: 7}
      flinkConfiguration: {taskmanager.numberOfTaskSlots: "3"}
      jobManager: {resource: {cpu: 0.5, memory: 4Gi}}
      taskManager: {resource: {cpu: 2, memory: 2g}}
    status: {jobStatus: {state: RECONCILING}, error: "pod: ImagePullBackOff"}
  healthy: true
  replicas: [4, {resourceRequest: {cpu: "2", memory: 4Gi}}]
  components:
    - {name: jobmanager, replicas: 1, replicaRequirements: {resourceRequest: {cpu: 500m, memory: 4Gi}}}
    - {name: taskmanager, replicas: 3, replicaRequirements: {resourceRequest: {cpu: "2", memory: 2Gi}}}

- name: a SparkApplication asks for heap and overhead
  object:
    apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    spec:
      type: Scala
      driver: {memory: 512m}
      executor: {instances: 2, cores: 4, memory: 10g, gpu: {name: example.com/gpu, quantity: 1}}
      dynamicAllocation: {enabled: true, minExecutors: 3}
  components:
    - {name: driver, replicas: 1, replicaRequirements: {resourceRequest: {cpu: "1", memory: 896Mi}}}
    - {name: executor, replicas: 3, replicaRequirements: {resourceRequest: {cpu: "4", memory: 11Gi, example.com/gpu: "1"}}}
  members: [{applicationState: {state: COMPLETED}}, {applicationState: {state: SUBMITTED}, submissionAttempts: 1}]
  status: {applicationState: {state: SUBMITTED}, submissionAttempts: 1, executionAttempts: 0, driverInfo: {}}

- name: a ClusterPolicy is ready only if it is everywhere
  object: {apiVersion: kyverno.io/v1, kind: ClusterPolicy}
  members: [{ready: false, rulecount: {validate: 1}}, {ready: true, rulecount: {validate: 1}}]
  status: {ready: false, rulecount: {validate: 2, generate: 0, mutate: 0, verifyimages: 0}}

- name: a Policy's ready field overrules its condition
  object:
    apiVersion: kyverno.io/v1
    kind: Policy
    status: {ready: false, conditions: [{type: Ready, status: "True", reason: Succeeded}]}
  healthy: false

- name: a Certificate expires with its first member, and an old Ready is not this generation's
  object:
    apiVersion: cert-manager.io/v1
    kind: Certificate
    metadata: {generation: 3}
    spec: {secretName: site, keystores: {jks: {passwordSecretRef: {name: store}}}}
    status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}
  healthy: false
  dependencies: [Secret/store]
  members:
    - {notAfter: "2031-06-01T00:00:00Z", generation: 4, resourceTemplateGeneration: 3,
       conditions: [{type: Ready, status: "True", observedGeneration: 4}]}
    - {notAfter: "2031-05-01T00:00:00Z", generation: 4, resourceTemplateGeneration: 3,
       conditions: [{type: Ready, status: "True", observedGeneration: 3}]}
  status: {notAfter: "2031-05-01T00:00:00Z", conditions: [{type: Ready, status: "True", observedGeneration: 2}]}

- name: an HTTPRoute is judged gateway by gateway
  object:
    apiVersion: gateway.networking.k8s.io/v1
    kind: HTTPRoute
    status: &split
      parents:
        - &public {parentRef: {name: public}, controllerName: a.io/gw, conditions: [{type: Accepted, status: "True"}]}
        - {parentRef: {name: inner}, controllerName: a.io/gw, conditions: [{type: Accepted, status: "False"}]}
  healthy: false
  members:
    - parents: [{parentRef: {name: inner}, controllerName: a.io/gw, conditions: [{type: Accepted, status: "True"}]}, *public]
    - *split
  status:
    parents:
      - {parentRef: {name: inner}, controllerName: a.io/gw, conditions: [{type: Accepted, status: "False"}]}
      - *public

- name: a CloneSet is healthy once the pods above its partition are updated
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: CloneSet
    spec: {replicas: 5, updateStrategy: {partition: 3}}
    status: {replicas: 5, updatedReplicas: 2, availableReplicas: 5}
  healthy: true

- name: a partition of 90% still updates one pod
  object:
    apiVersion: apps.kruise.io/v1beta1
    kind: CloneSet
    spec: {replicas: 5, updateStrategy: {rollingUpdate: {partition: 90%}}}
    status: {replicas: 5, availableReplicas: 5}
  healthy: false

- name: old pods do not make a CloneSet's stuck surge healthy
  object:
    apiVersion: apps.kruise.io/v1beta1
    kind: CloneSet
    spec: {replicas: 1}
    status: {replicas: 2, updatedReplicas: 1, availableReplicas: 1}
  healthy: false

- name: the partitions of a UnitedDeployment's subsets add up
  object:
    apiVersion: apps.kruise.io/v1alpha1
    kind: UnitedDeployment
    spec: {replicas: 4, updateStrategy: {manualUpdate: {partitions: {a: 1, b: 2}}}}
    status: {replicas: 4, updatedReplicas: 1, readyReplicas: 4}
  healthy: true

- name: a CloneSet can show the counters of its worst-off member
  object:
    apiVersion: apps.kruise.io/v1beta1
    kind: CloneSet
    metadata: {annotations: {flotilla.io/replica-counters: worst-member}}
    spec: {replicas: 2}
  members: [{replicas: 2, readyReplicas: 2}, {replicas: 2, readyReplicas: 1}]
  status: {observedGeneration: 0, replicas: 2, readyReplicas: 1, availableReplicas: 0, updatedReplicas: 0,
           updatedReadyReplicas: 0, expectedUpdatedReplicas: 0, currentRevision: "", updateRevision: "", labelSelector: ""}

- name: a BroadcastJob's percentage is delivered as it is
  object: {apiVersion: apps.kruise.io/v1alpha1, kind: BroadcastJob, spec: {parallelism: 50%}}
  replicas: [1, null]
  revised: [1, {parallelism: 50%}]

- name: a Workflow without a parallelism gets none, and depends on what its steps name
  object:
    apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    spec: &unlimited
      volumeClaimTemplates: [{metadata: {name: scratch}}]
      templates: [{script: {envFrom: [{secretRef: {name: token}}]}, volumes: [{configMap: {name: steps}}]}]
  revised: [1, *unlimited]
  dependencies: [Secret/token, ConfigMap/steps]

- name: a Workflow's parallelism is divided, and its suspension is the template's
  object: {apiVersion: argoproj.io/v1alpha1, kind: Workflow, spec: {parallelism: 4, suspend: false}}
  revised: [2, {parallelism: 2, suspend: false}]
  retained: [{spec: {suspend: true}}, {spec: {parallelism: 4, suspend: false}}]

- name: a Kustomization that was ready at an earlier generation is not healthy
  object:
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {generation: 2}
    status: &earlier
      observedGeneration: 1
      conditions: [{type: Ready, status: "True", reason: ReconciliationSucceeded, observedGeneration: 1}]
  healthy: false

- name: suspending a HelmRelease does not make it unhealthy
  object: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {generation: 2}, spec: {suspend: true},
           status: *earlier}
  healthy: true

- name: a worker group runs its hosts for each replica within its bounds
  object:
    apiVersion: ray.io/v1
    kind: RayCluster
    spec:
      gcsFaultToleranceOptions: {redisPassword: {valueFrom: {secretKeyRef: {name: redis}}}}
      workerGroupSpecs: [{groupName: a, replicas: 0, minReplicas: 2, numOfHosts: 4}, {groupName: b, replicas: 3, suspend: true}]
  components: [{name: a, replicas: 8}, {name: b, replicas: 0}]
  dependencies: [Secret/redis]

- name: a FlinkDeployment has one slot to a task manager, and memory in Flink's units
  object:
    apiVersion: flink.apache.org/v1beta1
    kind: FlinkDeployment
    spec:
      job: {parallelism: 3}
      jobManager: {resource: {memory: 2048m}}
      taskManager: {resources: {requests: {cpu: 500m}, limits: {cpu: 2, memory: 1Gi}}}
  components:
    - {name: jobmanager, replicas: 1, replicaRequirements: {resourceRequest: {memory: 2Gi}}}
    - {name: taskmanager, replicas: 3, replicaRequirements: {resourceRequest: {cpu: 500m, memory: 1Gi}}}

- name: a SparkApplication's coreRequest and node selector count, and a failed submission is unhealthy
  object:
    apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    spec: {type: Java, nodeSelector: &ssd {disk: ssd}, driver: {cores: 2, coreRequest: 500m}}
    status: {applicationState: {state: SUBMISSION_FAILED}}
  healthy: false
  components:
    - {name: driver, replicas: 1,
       replicaRequirements: {nodeClaim: {nodeSelector: *ssd}, resourceRequest: {cpu: 500m, memory: 1408Mi}}}
    - {name: executor, replicas: 1,
       replicaRequirements: {nodeClaim: {nodeSelector: *ssd}, resourceRequest: {cpu: "1", memory: 1408Mi}}}
