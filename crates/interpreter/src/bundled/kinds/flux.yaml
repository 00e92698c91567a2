# Flux.

- group: helm.toolkit.fluxcd.io
  kinds: [HelmRelease]
  versions: [v2beta1]
  dependencies: &release-dependencies
    secrets: [spec.valuesFrom(kind=Secret).name, spec.chart.spec.verify.secretRef.name, spec.kubeConfig.secretRef.name]
    configMaps: [spec.valuesFrom(kind=ConfigMap).name, spec.kubeConfig.configMapRef.name]
    serviceAccounts: [spec.serviceAccountName]
  reflect: [conditions, observedGeneration, helmChart, lastAppliedRevision, lastAttemptedRevision,
            lastAttemptedValuesChecksum, lastReleaseRevision, failures, installFailures, upgradeFailures]
  generations: true
  status:
    observedGeneration: generation
    conditions: &conditions
      conditions:
        all: [Ready]
        any: [Reconciling, Stalled, Remediated, Drifted, FetchFailed, BuildFailed, IncludeUnavailable,
              StorageOperationFailed, ArtifactOutdated]
    helmChart: last
    lastAppliedRevision: last
    lastAttemptedRevision: last
    lastAttemptedValuesChecksum: last
    lastReleaseRevision: last
    failures: sumOrOmit
    installFailures: sumOrOmit
    upgradeFailures: sumOrOmit
  # A suspended object keeps the status of its last generation, as it is meant to.
  healthy: &reconciled
    all:
      - is: [status.conditions(type=Ready).status, ["True"]]
      - is:
          - status.conditions(type=Ready).reason
          - [Succeeded, ReconciliationSucceeded, ChartPullSucceeded, ChartPackageSucceeded, InstallSucceeded,
             UpgradeSucceeded, TestSucceeded]
      - &current
        any:
          - is: [spec.suspend, [true]]
          - all: [{current: status}, {current: status.conditions(type=Ready)}]

- group: helm.toolkit.fluxcd.io
  kinds: [HelmRelease]
  versions: [v2beta2, v2]
  dependencies: *release-dependencies
  reflect: [conditions, observedGeneration, helmChart, lastAttemptedRevision, lastAttemptedConfigDigest,
            lastAttemptedReleaseAction, storageNamespace, failures, installFailures, upgradeFailures]
  generations: true
  status:
    observedGeneration: generation
    conditions: *conditions
    helmChart: last
    lastAttemptedRevision: last
    lastAttemptedConfigDigest: last
    lastAttemptedReleaseAction: last
    storageNamespace: last
    failures: sumOrOmit
    installFailures: sumOrOmit
    upgradeFailures: sumOrOmit
  # From v2beta2 on, the reason names the last action, whichever that was.
  healthy: {all: [{is: [status.conditions(type=Ready).status, ["True"]]}, *current]}

- group: kustomize.toolkit.fluxcd.io
  kinds: [Kustomization]
  versions: [v1beta2, v1]
  dependencies:
    secrets: [spec.decryption.secretRef.name, spec.kubeConfig.secretRef.name,
              spec.postBuild.substituteFrom(kind=Secret).name]
    configMaps: [spec.kubeConfig.configMapRef.name, spec.postBuild.substituteFrom(kind=ConfigMap).name]
    serviceAccounts: [spec.serviceAccountName, spec.decryption.serviceAccountName]
  reflect: [conditions, observedGeneration, lastAppliedRevision, lastAttemptedRevision]
  generations: true
  status:
    observedGeneration: generation
    conditions: *conditions
    lastAppliedRevision: last
    lastAttemptedRevision: last
  healthy: *reconciled

- group: source.toolkit.fluxcd.io
  kinds: [GitRepository]
  versions: [v1beta2, v1]
  dependencies:
    secrets: [spec.secretRef.name, spec.proxySecretRef.name, spec.verify.secretRef.name]
    serviceAccounts: [spec.serviceAccountName]
  reflect: [conditions, observedGeneration, artifact, observedIgnore, observedRecurseSubmodules]
  generations: true
  status: {observedGeneration: generation, conditions: *conditions, artifact: last}
  healthy: *reconciled

- group: source.toolkit.fluxcd.io
  kinds: [Bucket, OCIRepository]
  versions: [v1beta2, v1]
  dependencies: &source-dependencies
    secrets: [spec.secretRef.name, spec.certSecretRef.name, spec.proxySecretRef.name, spec.verify.secretRef.name,
              spec.verify.trustedRootSecretRef.name, spec.sts.secretRef.name, spec.sts.certSecretRef.name]
    serviceAccounts: [spec.serviceAccountName]
  reflect: [conditions, observedGeneration, artifact, url, observedIgnore, observedLayerSelector]
  generations: true
  status: &source-status {observedGeneration: generation, conditions: *conditions, artifact: last, url: text}
  healthy: *reconciled

- group: source.toolkit.fluxcd.io
  kinds: [HelmRepository]
  versions: [v1beta2, v1]
  dependencies: *source-dependencies
  reflect: [conditions, observedGeneration, artifact, url]
  generations: true
  status: *source-status
  healthy:
    any:
      - *reconciled
      # An OCI repository is plain data, which no controller gives a status.
      - all: [{is: [spec.type, [oci]]}, {not: {present: status.conditions}}]

- group: source.toolkit.fluxcd.io
  kinds: [HelmChart]
  versions: [v1beta2, v1]
  dependencies: *source-dependencies
  reflect: [conditions, observedGeneration, artifact, url, observedChartName, observedSourceArtifactRevision]
  generations: true
  status:
    observedGeneration: generation
    conditions: *conditions
    artifact: last
    url: text
    observedChartName: text
    observedSourceArtifactRevision: text
  healthy: *reconciled
