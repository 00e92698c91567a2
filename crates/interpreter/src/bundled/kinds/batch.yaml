# Volcano, Flink and Spark.

- group: batch.volcano.sh
  kinds: [Job]
  versions: [v1alpha1]
  components:
    - {name: task, nameFrom: name, at: spec.tasks.*, count: [minAvailable, replicas], default: 1}
  counts: [spec.tasks.*.replicas]
  dependencies: {pods: [spec.tasks.*.template]}
  reflect: [state, conditions, minAvailable, pending, running, succeeded, failed, terminating, unknown, version,
            retryCount, runningDuration, taskStatusCount, controlledResources]
  copySoleMember: true
  status:
    # The conditions are one member's history of phases, so they go with its state.
    state:
      worst:
        by: phase
        order: [Failed, Aborted, Terminated, Aborting, Terminating, Restarting, Pending, Running, Completing]
        success: Completed
        with: [conditions]
    minAvailable: sumOrOmit
    pending: sumOrOmit
    running: sumOrOmit
    succeeded: sumOrOmit
    failed: sumOrOmit
    terminating: sumOrOmit
    unknown: sumOrOmit
    retryCount: sumOrOmit
    version: largest
    runningDuration: longest
    taskStatusCount: {fields: {"*": {fields: {phase: {fields: {"*": sumOrOmit}}}}}}
    controlledResources: {fields: {"*": last}}
  healthy:
    is: [status.state.phase,
         [Pending, Running, Restarting, Completing, Completed, Aborting, Aborted, Terminating, Terminated]]
  failing: {is: [status.state.phase, [Aborting, Aborted, Terminating, Terminated]]}
  finished: {is: [status.state.phase, [Completed, Failed, Terminated]]}
  timeToLive: spec.ttlSecondsAfterFinished

- group: flink.apache.org
  kinds: [FlinkDeployment]
  versions: [v1beta1]
  sizedBy: flink
  counts: [spec.jobManager.replicas, spec.taskManager.replicas]
  reflect: [clusterInfo, error, jobManagerDeploymentStatus, jobStatus, lifecycleState, observedGeneration,
            reconciliationStatus, taskManager]
  status:
    observedGeneration: generation
    lifecycleState:
      worst:
        order: [FAILED, ROLLING_BACK, ROLLED_BACK, DELETING, DELETED, CREATED, UPGRADING, SUSPENDED, DEPLOYED]
        success: STABLE
    jobManagerDeploymentStatus: {worst: {order: [ERROR, MISSING, DEPLOYING, DEPLOYED_NOT_READY], success: READY}}
    jobStatus:
      worst:
        by: state
        order: [FAILED, FAILING, CANCELED, CANCELLING, RESTARTING, SUSPENDED, RECONCILING, CREATED, INITIALIZING,
                RUNNING]
        success: FINISHED
    error: last
    clusterInfo: last
    reconciliationStatus: last
    taskManager: last
  # Health decides about failover, so a state that another cluster would not improve counts as healthy.
  healthy:
    any:
      - is: [status.jobStatus.state,
             [RUNNING, FINISHED, FAILED, CANCELED, SUSPENDED, CANCELLING, FAILING, RESTARTING]]
      - &cannot-start
        all:
          - is: [status.jobStatus.state, [CREATED, INITIALIZING, RECONCILING]]
          - mentions: [status.error, [ErrImagePull, ImagePullBackOff, CrashLoopBackOff]]
      - all:
          - not: {present: status.jobStatus.state}
          - is: [status.jobManagerDeploymentStatus, [READY]]
          - is: [status.lifecycleState, [STABLE]]
  failing: {any: [{is: [status.jobStatus.state, [FAILED, FAILING, RESTARTING]]}, *cannot-start]}
  # A job that is stopped with a savepoint, for a suspension or an upgrade, is FINISHED too.
  finished:
    all:
      - is: [status.jobStatus.state, [FINISHED, FAILED]]
      - not: {is: [status.lifecycleState, [SUSPENDED, UPGRADING, ROLLING_BACK]]}

- group: sparkoperator.k8s.io
  kinds: [SparkApplication]
  versions: [v1beta2]
  sizedBy: spark
  counts: [spec.executor.instances]
  reflect: [applicationState, driverInfo, executorState, sparkApplicationId, submissionID, submissionAttempts,
            executionAttempts, lastSubmissionAttemptTime, terminationTime]
  copySoleMember: true
  status:
    applicationState:
      worst:
        by: state
        order: [FAILED, SUBMISSION_FAILED, FAILING, INVALIDATING, RUNNING, RESUMING, SUCCEEDING, SUSPENDING,
                SUSPENDED, SUBMITTED, PENDING_RERUN, UNKNOWN]
        success: COMPLETED
    driverInfo: first
    executorState: {fields: {"*": last}}
    submissionAttempts: sum
    executionAttempts: sum
    lastSubmissionAttemptTime: latest
    terminationTime: latestOfAll
  required: {driverInfo: {}}
  healthy:
    all:
      - present: status.applicationState.state
      - not: {is: [status.applicationState.state, [FAILED, FAILING, SUBMISSION_FAILED]]}
  finished: {is: [status.applicationState.state, [COMPLETED, FAILED]]}
  timeToLive: spec.timeToLiveSeconds
