object:
  apiVersion: networking.karmada.io/v1alpha1
  kind: MultiClusterService
  metadata: {name: web, namespace: default}
  spec:
    types: [CrossCluster]
    providerClusters: [{name: member1}]
    consumerClusters: [{name: member2}]

accepted:
- spec: {providerClusters: null, consumerClusters: []}
- spec: {types: [LoadBalancer, LoadBalancer], ports: [{port: 80}, {port: 81}, {name: https, port: 443}]}

refused:
  a DNS label that begins with a letter:
  - metadata: {name: 1web}
  - metadata: {name: web.shop}
  either CrossCluster or LoadBalancer:
  - spec: {types: [CrossCluster, LoadBalancer]}
  - spec: {types: [crosscluster]}
  no two are the same:
  - spec: {ports: [{name: http, port: 80}, {name: http, port: 81}]}
  - spec: {ports: [{name: HTTP, port: 80}]}
  less than or equal to 65535:
  - spec: {ports: [{port: 65536}]}
  provider or consumer is a DNS label:
  - spec: {consumerClusters: [{name: Member.2}]}
  - spec: {providerClusters: [{name: ""}]}
