groups:
  - name: flotilla
    rules:
      - alert: FlotillaNoLeader
        expr: absent(leader_election_master_status{job="flotilla"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No flotilla manager holds the Lease.
          description: |
            Members keep running what they have, but no change reaches them and no status comes back.
            Look at the manager's pods: one that cannot start says why in its last log line.
            If they are ready, see who holds the Lease on the hub. Karmada's manager may have it.
      - alert: FlotillaMemberNotReady
        expr: max by (job, member_cluster) (cluster_ready_state{job="flotilla"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Member {{ $labels.member_cluster }} is not Ready.
          description: |
            Changes for it wait until it is back.
            `flotilla status` gives the cause. Check its API server, the route to it and the token in its Secret.
      - alert: FlotillaMemberTokenExpires
        # Programs that rotate a token of yours usually do so when a fifth of its life is left.
        expr: min by (job, member_cluster) (flotilla_member_token_life_left_ratio{job="flotilla"}) < 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The token for member {{ $labels.member_cluster }} is about to expire, or has expired.
          description: |
            Once it has, changes for the member wait.
            The Cluster's Events say why a renewal fails. `flotilla join` gives the hub a new token.
      - alert: FlotillaMemberDiscoveryFails
        expr: max by (job, member_cluster) (flotilla_cluster_invalid_api_enablements{job="flotilla"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The APIs of member {{ $labels.member_cluster }} cannot all be listed.
          description: |
            The scheduler goes by the last known list, which may be out of date.
            Run `kubectl get apiservices` on the member, and fix or delete those that are not available.
      - alert: FlotillaTemplatesNotApplied
        expr: sum by (job) (flotilla_templates_not_fully_applied{job="flotilla"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some templates have not reached all their members.
          description: |
            `flotilla status -A` lists them first.
            `flotilla explain KIND/NAME` says where each is stuck and what to do.
      - alert: FlotillaWorkloadsUnhealthy
        expr: sum by (job) (flotilla_templates_unhealthy{job="flotilla"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some workloads are applied but unhealthy on a member.
          description: |
            `flotilla status -A` lists them first, with their members.
            Look at the object and its pods there with `kubectl describe`.
      - alert: FlotillaBindingsUnschedulable
        expr: sum by (job) (karmada_scheduler_pending_bindings{job="flotilla"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some templates cannot be placed as their policies ask.
          description: |
            `flotilla status -A` lists them, and `flotilla explain KIND/NAME` says why each member was refused.
            Add capacity or widen the policy.
      - alert: FlotillaDeletionsHeld
        expr: sum by (job, member_cluster) (flotilla_held_deletions{job="flotilla"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Deletions are held on member {{ $labels.member_cluster }}.
          description: |
            A change would remove last copies or more than 20 objects, or --max-member-deletions was passed.
            `flotilla release-deletions` lists them. If they were not meant to go, undo the change.
            Otherwise release them as docs/deletions.md describes.
      - alert: FlotillaRolloutFailed
        expr: |
          max by (job, rollout_namespace, rollout, phase) (flotilla_rollout_phase{job="flotilla", phase=~"Halted|RolledBack"}) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Rollout {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }} is {{ $labels.phase }}.
          description: |
            Its latest revision goes to no further cluster. If it is Halted, the clusters that failed still run it.
            `flotilla rollout status` gives the cause. Fix or revert the templates, or use `flotilla rollout undo` or `retry`.
      - alert: FlotillaRolloutSlow
        expr: |
          time() - max by (job, rollout_namespace, rollout) (flotilla_rollout_revision_start_timestamp_seconds{job="flotilla"}) > 24 * 3600
            unless on (job, rollout_namespace, rollout) (flotilla_rollout_phase{job="flotilla", phase=~"Halted|RolledBack"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rollout {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }} has held an edit for over a day.
          description: |
            Some clusters still run the revision before it.
            `flotilla rollout status` says what the rollout waits for, and what to type.
      - alert: FlotillaRolloutNotReady
        expr: max by (job, rollout_namespace, rollout) (flotilla_rollout_ready{job="flotilla"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rollout {{ with $labels.rollout_namespace }}{{ . }}/{{ end }}{{ $labels.rollout }} is not Ready.
          description: |
            It holds all edits or, if it has never stored a revision, protects nothing.
            Its condition Ready gives the cause, such as a wrong field or a template that two rollouts select.
      - alert: FlotillaPropagationSlow
        expr: |
          histogram_quantile(0.9,
            sum by (job, member_cluster, le) (rate(flotilla_propagation_duration_seconds_bucket{job="flotilla"}[10m]))
          ) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes take over a minute to reach member {{ $labels.member_cluster }}.
          description: |
            If all members are slow and workqueue_depth is high, give the hub more CPU, or raise any --kube-api-qps.
            If only this one is, check its API server and admission webhooks, and --cluster-api-qps.
      - alert: FlotillaReconcilesFail
        expr: |
          sum by (job, controller) (rate(controller_runtime_reconcile_errors_total{job="flotilla"}[10m]))
            / sum by (job, controller) (rate(controller_runtime_reconcile_total{job="flotilla"}[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most reconciles of {{ $labels.controller }} fail.
          description: |
            Look for Warning Events on the hub, and for this controller's errors in the leader's log.
            The usual causes are a missing right, an admission webhook that refuses writes, and an overloaded hub.
      - alert: FlotillaHubWatchesFail
        expr: sum by (job) (rate(flotilla_cache_faults_total{job="flotilla", server="hub", fault="watch"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The manager cannot list or watch some kind on the hub.
          description: |
            Objects of that kind are not propagated meanwhile, and none is deleted.
            The leader's log names the kind. Add it to rbac.templates, or fix its conversion webhook or API service.
      - alert: FlotillaBrokerUnreachable
        expr: max by (job) (flotilla_edge_connected{job="flotilla"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The manager is not connected to the MQTT broker.
          description: |
            Members behind the broker keep what they have, and catch up when it is back.
            The leader's log gives the cause. Check the broker, and the address and credentials in the Secret mqtt.secretName.
      - alert: FlotillaSetupFault
        expr: max by (job, fault) (flotilla_setup_fault{job="flotilla"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The hub is set up wrongly ({{ $labels.fault }}).
          description: |
            workload_controllers: the hub starts your templates. Let it run only garbagecollector, namespace,
            clusterrole-aggregation and ttl-after-finished.
            two_detectors: Karmada's manager is alive. Stop it, or switch off detector and dependencies here.
      - alert: FlotillaUnservedObjects
        expr: max by (job, kind) (flotilla_unserved_objects{job="flotilla"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nothing acts on the hub's {{ $labels.kind }} objects.
          description: |
            Their controller or its feature gate is off. The manager's log says which.
            Switch it on, or delete them if they are not needed.
