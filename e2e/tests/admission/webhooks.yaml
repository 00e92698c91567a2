object:
  apiVersion: config.karmada.io/v1alpha1
  kind: ResourceInterpreterWebhookConfiguration
  metadata: {name: kites}
  webhooks:
  - &hook
    name: kites.example
    clientConfig: {url: "https://localhost:8443/interpret", caBundle: bm90IHJlYWw=}
    interpreterContextVersions: [v2, v1alpha1]
    timeoutSeconds: 30
    rules:
    - &rule {operations: [Retain, InterpretHealth], apiGroups: [""], apiVersions: ["*"], kinds: [Kite]}

accepted:
- webhooks: []
- webhooks: [{<<: *hook, rules: null, clientConfig: {service: {namespace: a, name: b}}}]
- webhooks: [{<<: *hook, clientConfig: {service: {namespace: a, name: b, port: 8443, path: /v1/kites/}}}]

refused:
  must be a domain name:
  - webhooks: [{<<: *hook, name: kites}]
  - webhooks: [{<<: *hook, name: Kites.example}]
  must be unique:
  - webhooks: [*hook, *hook]
  timeoutSeconds:
  - webhooks: [{<<: *hook, timeoutSeconds: 0}]
  - webhooks: [{<<: *hook, timeoutSeconds: 31}]
  interpreterContextVersions:
  - webhooks: [{<<: *hook, interpreterContextVersions: [v2]}]
  - webhooks: [{<<: *hook, interpreterContextVersions: [v1alpha1, v1alpha1]}]
  - webhooks: [{<<: *hook, interpreterContextVersions: [v1alpha1, V2]}]
  exactly one of url and service:
  - webhooks: [{<<: *hook, clientConfig: {}}]
  - webhooks: [{<<: *hook, clientConfig: {url: "https://localhost", service: {namespace: a, name: b}}}]
  an https URL:
  - webhooks: [{<<: *hook, clientConfig: {url: "http://localhost"}}]
  - webhooks: [{<<: *hook, clientConfig: {url: "https://localhost/a#b"}}]
  clientConfig.service:
  - webhooks: [{<<: *hook, clientConfig: {service: {namespace: "", name: b}}}]
  - webhooks: [{<<: *hook, clientConfig: {service: {namespace: a, name: b, port: 0}}}]
  - webhooks: [{<<: *hook, clientConfig: {service: {namespace: a, name: b, path: /a//b}}}]
  alone or a list:
  - webhooks: [{<<: *hook, rules: [{<<: *rule, kinds: []}]}]
  - webhooks: [{<<: *hook, rules: [{<<: *rule, operations: ["*", Retain]}]}]
  the empty string:
  - webhooks: [{<<: *hook, rules: [{<<: *rule, apiVersions: [""]}]}]
  operations must be:
  - webhooks: [{<<: *hook, rules: [{<<: *rule, operations: [Prune]}]}]
