# Kyverno, cert-manager and Gateway API.

- group: kyverno.io
  kinds: [ClusterPolicy, Policy]
  versions: [v1, v2beta1]
  reflect: [ready, conditions, autogen, rulecount]
  status:
    ready: all
    conditions: {conditions: {all: [Ready]}}
    autogen: last
    rulecount: {fields: {validate: sum, generate: sum, mutate: sum, verifyimages: sum}}
  healthy:
    any:
      - is: [status.ready, [true]]
      - all:
          - not: {present: status.ready}
          - is: [status.conditions(type=Ready).status, ["True"]]
          - is: [status.conditions(type=Ready).reason, [Succeeded]]

- group: cert-manager.io
  kinds: [Certificate]
  versions: [v1]
  # `spec.secretName` is no dependency: each member's cert-manager writes that Secret itself.
  dependencies:
    secrets: [spec.keystores.*.passwordSecretRef.name]
  reflect: [conditions, notBefore, notAfter, renewalTime, revision, lastFailureTime, failedIssuanceAttempts]
  generations: true
  status:
    conditions: {conditions: {all: [Ready], any: [Issuing]}}
    # The span in which every member's certificate is valid.
    notBefore: latest
    notAfter: earliest
    renewalTime: earliest
    revision: largest
    lastFailureTime: latest
    failedIssuanceAttempts: sumOrOmit
  healthy:
    all:
      - is: [status.conditions(type=Ready).status, ["True"]]
      - current: status.conditions(type=Ready)

- group: gateway.networking.k8s.io
  kinds: [HTTPRoute]
  versions: [v1beta1, v1]
  reflect: [parents]
  generations: true
  status:
    parents:
      list:
        key: parentRef
        fields:
          parentRef: first
          controllerName: first
          conditions: {conditions: {all: [Accepted, ResolvedRefs], any: [PartiallyInvalid]}}
  healthy:
    all:
      - is: [status.parents.*.conditions(type=Accepted).status, ["True"]]
      - not: {is: [status.parents.*.conditions(type=Accepted).status, ["False", Unknown]]}
      - not: {is: [status.parents.*.conditions(type=ResolvedRefs).status, ["False"]]}
      - current: status.parents.*.conditions(type=Accepted)
