object:
  apiVersion: autoscaling.karmada.io/v1alpha1
  kind: FederatedHPA
  metadata: {name: web, namespace: default}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    maxReplicas: 5

accepted:
- spec: {minReplicas: 5, metrics: [], behavior: {}}
- spec:
    metrics:
    - {type: Resource, resource: &cpu {name: cpu, target: {type: Utilization, averageUtilization: 150}}}
    - {type: ContainerResource, containerResource: {name: memory, container: app, target: &each {type: AverageValue, averageValue: 1.5Gi}}}
    - {type: Pods, pods: &pods {metric: {name: requests, selector: {matchLabels: {verb: GET}}}, target: {type: AverageValue, averageValue: 3}}}
    - {type: Object, object: &object {describedObject: {kind: Service, name: web}, metric: {name: queue}, target: {type: Value, value: 500m}}}
    - {type: Object, object: {<<: *object, target: *each}}
    behavior:
      scaleUp: {selectPolicy: Disabled, tolerance: 0}
      scaleDown: {stabilizationWindowSeconds: 3600, tolerance: "0.05", policies: [&policy {type: Pods, value: 1, periodSeconds: 1800}]}

refused:
  scaleTargetRef:
  - spec: {scaleTargetRef: {name: ""}}
  - spec: {scaleTargetRef: {kind: a/b}}
  minReplicas:
  - spec: {minReplicas: 0}
  - spec: {minReplicas: 6}
  - spec: {maxReplicas: 0}
  only the field of that name:
  - spec: {metrics: [{type: External, external: *pods}]}
  - spec: {metrics: [{type: Pods}]}
  - spec: {metrics: [{type: Pods, pods: *pods, resource: *cpu}]}
  exactly one of:
  - spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Value, value: 1}}}]}
  - spec: {metrics: [{type: Resource, resource: {name: cpu, target: {<<: *each, averageUtilization: 1}}}]}
  a container's name:
  - spec: {metrics: [{type: ContainerResource, containerResource: {<<: *cpu, container: ""}}]}
  pods.target:
  - spec: {metrics: [{type: Pods, pods: {<<: *pods, target: {type: Value, value: 1}}}]}
  object.target:
  - spec: {metrics: [{type: Object, object: {<<: *object, target: {type: Value, averageValue: 1}}}]}
  a metric's name:
  - spec: {metrics: [{type: Pods, pods: {<<: *pods, metric: {name: ..}}}]}
  - spec: {metrics: [{type: Object, object: {<<: *object, describedObject: {kind: Service, name: a%2Fb}}}]}
  amounts above 0:
  - spec: {metrics: [{type: Pods, pods: {<<: *pods, target: {type: AverageValue, averageValue: 0m}}}]}
  - spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: -1}}}]}
  - spec: {metrics: [{type: Pods, pods: {<<: *pods, target: {type: Mean, averageValue: 1}}}]}
  stabilizationWindowSeconds:
  - spec: {behavior: {scaleUp: {stabilizationWindowSeconds: 3601}}}
  selectPolicy:
  - spec: {behavior: {scaleDown: {selectPolicy: Most}}}
  needs a policy:
  - spec: {behavior: {scaleDown: {policies: []}}}
  - spec: {behavior: {scaleUp: {policies: [{<<: *policy, periodSeconds: 1801}]}}}
  tolerance:
  - spec: {behavior: {scaleUp: {tolerance: -1m}}}
---
object:
  apiVersion: autoscaling.karmada.io/v1alpha1
  kind: CronFederatedHPA
  metadata: {name: web, namespace: default}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    rules: [&rule {name: night, schedule: 0 22 * * *, targetReplicas: 0, failedHistoryLimit: 0}]

accepted:
- spec: {rules: [{<<: *rule, schedule: "*/5,7 09-17/2 ? Jan-jun MON-5", timeZone: Asia/Tokyo}, {<<: *rule, name: b, schedule: "@daily"}]}
- spec:
    scaleTargetRef: &autoscaler {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA}
    rules: [{<<: *rule, targetMinReplicas: 3}]

refused:
  only a FederatedHPA:
  - spec: {scaleTargetRef: {<<: *autoscaler, kind: CronFederatedHPA}}
  must be unique:
  - spec: {rules: [*rule, *rule]}
  five cron fields:
  - spec: {rules: [{<<: *rule, schedule: 0 0 22 * * *}]}
  - spec: {rules: [{<<: *rule, schedule: "@5minutes"}]}
  - spec: {rules: [{<<: *rule, schedule: 0 24 * * *}]}
  a rule for a FederatedHPA:
  - spec: {scaleTargetRef: *autoscaler}
  - spec: {scaleTargetRef: *autoscaler, rules: [{<<: *rule, targetMaxReplicas: 0}]}
  - spec: {scaleTargetRef: *autoscaler, rules: [{<<: *rule, targetMinReplicas: 3, targetMaxReplicas: 2}]}
  a rule for a workload:
  - spec: {rules: [{name: night, schedule: "@daily"}]}
  - spec: {rules: [{<<: *rule, targetReplicas: -1}]}
