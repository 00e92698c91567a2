object:
  apiVersion: policy.karmada.io/v1alpha1
  kind: OverridePolicy
  metadata: {namespace: default, name: web}
  spec: {}

accepted:
- spec: {targetCluster: {clusterNames: [a]}, overriders: {plaintext: [{path: /a, operator: add, value: [1, {b: 2}]}]}}
- kind: ClusterOverridePolicy
  metadata: {namespace: null}
  spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: elsewhere}]}
- spec:
    overriders: {plaintext: []}
    overrideRules:
    - overriders:
        imageOverrider: [{component: Tag, operator: remove}, {component: Tag, operator: remove, predicate: {path: /a}}]
        labelsOverrider: [{operator: add, value: {example.com/tier: ""}}, {operator: remove, value: {}}]
        annotationsOverrider: [{operator: add, value: {Example.com/Note: any text at all}}, {operator: add, value: {}}]
        fieldOverrider:
        - {fieldPath: /data/a, json: [{subPath: "", operator: replace, value: false}]}
        - {fieldPath: /data/b, json: [], yaml: [{subPath: /a, operator: remove, value: null}]}

refused:
  Unsupported value:
  - spec: {overriders: {argsOverrider: [{containerName: app, operator: replace}]}}
  only in its own namespace:
  - spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: elsewhere}]}
  overrideRules or targetCluster:
  - spec: {overrideRules: [{overriders: {}}], targetCluster: {}}
  - {kind: ClusterOverridePolicy, metadata: {namespace: null}, spec: {overrideRules: [{overriders: {}}], targetCluster: {}}}
  overrideRules or overriders:
  - spec: {overrideRules: [{overriders: {}}], overriders: {plaintext: [{path: /a, operator: remove}]}}
  provider, region and zone:
  - spec: {targetCluster: &by-rack {fieldSelector: {matchExpressions: [{key: rack, operator: In, values: [a]}]}}}
  - spec: {overrideRules: [{overriders: {}, targetCluster: *by-rack}]}
  JSON pointer:
  - spec: {overrideRules: [{overriders: {imageOverrider: [{component: Tag, operator: remove, predicate: {path: a}}]}}]}
  - spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: a, json: &drop [{subPath: /a, operator: remove}]}]}}]}
  - spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a, yaml: [{subPath: a, operator: remove}]}]}}]}
  each key must be:
  - spec: {overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {Example.com/tier: a}}]}}]}
  - spec: {overrideRules: [{overriders: {annotationsOverrider: [{operator: add, value: {two words: a}}]}}]}
  each value must be:
  - spec: {overrideRules: [{overriders: {labelsOverrider: [{operator: add, value: {tier: two words}}]}}]}
  exactly one of json and yaml:
  - spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a}]}}]}
  - spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a, json: *drop, yaml: *drop}]}}]}
  need a value:
  - spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a, json: [{subPath: /a, operator: add}]}]}}]}
  - spec: {overrideRules: [{overriders: {fieldOverrider: [{fieldPath: /a, yaml: [{subPath: /a, operator: remove, value: 1}]}]}}]}
