# For `promtool test rules`. Each alert has a case in which it fires, and one in which it must not.
rule_files: [../files/alerts.yaml]
tests:
  - name: FlotillaNoLeader fires
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="flotilla", instance="a"}'
        values: 0x60
      - series: 'leader_election_master_status{job="other"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaNoLeader", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaNoLeader"}'}
  - name: FlotillaNoLeader stays quiet
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="flotilla", instance="a"}'
        values: 0x60
      - series: 'leader_election_master_status{job="flotilla", instance="b"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaNoLeader", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaMemberNotReady fires
    interval: 1m
    input_series:
      - series: 'cluster_ready_state{job="flotilla", member_cluster="m1"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaMemberNotReady", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaMemberNotReady", member_cluster="m1"}'}
  - name: FlotillaMemberNotReady stays quiet
    interval: 1m
    input_series:
      - series: 'cluster_ready_state{job="flotilla", member_cluster="m1"}'
        values: 1x26 0x3
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaMemberNotReady", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaMemberDiscoveryFails fires
    interval: 1m
    input_series:
      - series: 'flotilla_cluster_invalid_api_enablements{job="flotilla", member_cluster="m1"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaMemberDiscoveryFails", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaMemberDiscoveryFails", member_cluster="m1"}'}
  - name: FlotillaMemberDiscoveryFails stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_cluster_invalid_api_enablements{job="flotilla", member_cluster="m1"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaMemberDiscoveryFails", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaTemplatesNotApplied fires
    interval: 1m
    input_series:
      - series: 'flotilla_templates_not_fully_applied{job="flotilla"}'
        values: 2x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaTemplatesNotApplied", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaTemplatesNotApplied"}'}
  - name: FlotillaTemplatesNotApplied stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_templates_not_fully_applied{job="flotilla"}'
        values: 0x20 500x9
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaTemplatesNotApplied", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaWorkloadsUnhealthy fires
    interval: 1m
    input_series:
      - series: 'flotilla_templates_unhealthy{job="flotilla"}'
        values: 2x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaWorkloadsUnhealthy", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaWorkloadsUnhealthy"}'}
  - name: FlotillaWorkloadsUnhealthy stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_templates_unhealthy{job="flotilla"}'
        values: 0x20 500x9
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaWorkloadsUnhealthy", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaBindingsUnschedulable fires
    interval: 1m
    input_series:
      - series: 'karmada_scheduler_pending_bindings{job="flotilla"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaBindingsUnschedulable", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaBindingsUnschedulable"}'}
  - name: FlotillaBindingsUnschedulable stays quiet
    interval: 1m
    input_series:
      - series: 'karmada_scheduler_pending_bindings{job="flotilla"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaBindingsUnschedulable", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaDeletionsHeld fires
    interval: 1m
    input_series:
      - series: 'flotilla_held_deletions{job="flotilla", member_cluster="m1"}'
        values: 3x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaDeletionsHeld", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaDeletionsHeld", member_cluster="m1"}'}
  - name: FlotillaDeletionsHeld stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_held_deletions{job="flotilla", member_cluster="m1"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaDeletionsHeld", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaPropagationSlow fires
    interval: 1m
    input_series:
      - series: 'flotilla_propagation_duration_seconds_bucket{job="flotilla", member_cluster="m1", le="65.536"}'
        values: 0+5x60
      - series: 'flotilla_propagation_duration_seconds_bucket{job="flotilla", member_cluster="m1", le="131.072"}'
        values: 0+10x60
      - series: 'flotilla_propagation_duration_seconds_bucket{job="flotilla", member_cluster="m1", le="+Inf"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaPropagationSlow", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaPropagationSlow", member_cluster="m1"}'}
  - name: FlotillaPropagationSlow stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_propagation_duration_seconds_bucket{job="flotilla", member_cluster="m1", le="1.024"}'
        values: 0+10x60
      - series: 'flotilla_propagation_duration_seconds_bucket{job="flotilla", member_cluster="m1", le="+Inf"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaPropagationSlow", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaReconcilesFail fires
    interval: 1m
    input_series:
      - series: 'controller_runtime_reconcile_errors_total{job="flotilla", controller="binding"}'
        values: 0+9x60
      - series: 'controller_runtime_reconcile_total{job="flotilla", controller="binding"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (alertname, controller) (ALERTS{alertname="FlotillaReconcilesFail", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaReconcilesFail", controller="binding"}'}
  - name: FlotillaReconcilesFail stays quiet
    interval: 1m
    input_series:
      - series: 'controller_runtime_reconcile_errors_total{job="flotilla", controller="binding"}'
        values: 0+1x60
      - series: 'controller_runtime_reconcile_total{job="flotilla", controller="binding"}'
        values: 0+10x60
    promql_expr_test:
      - expr: count by (alertname, controller) (ALERTS{alertname="FlotillaReconcilesFail", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaHubWatchesFail fires
    interval: 1m
    input_series:
      - series: 'flotilla_cache_faults_total{job="flotilla", server="hub", fault="watch"}'
        values: 0+2x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaHubWatchesFail", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaHubWatchesFail"}'}
  - name: FlotillaHubWatchesFail stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_cache_faults_total{job="flotilla", server="hub", fault="watch"}'
        values: 7x60
      - series: 'flotilla_cache_faults_total{job="flotilla", server="member", fault="watch"}'
        values: 0+2x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaHubWatchesFail", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaBrokerUnreachable fires
    interval: 1m
    input_series:
      - series: 'flotilla_edge_connected{job="flotilla"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaBrokerUnreachable", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaBrokerUnreachable"}'}
  - name: FlotillaBrokerUnreachable stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_edge_connected{job="flotilla"}'
        values: 1x27 0x2
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname="FlotillaBrokerUnreachable", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaMemberTokenExpires fires
    interval: 1m
    input_series:
      - series: 'flotilla_member_token_life_left_ratio{job="flotilla", member_cluster="member1"}'
        values: 0.1x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaMemberTokenExpires", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaMemberTokenExpires", member_cluster="member1"}'}
  - name: FlotillaMemberTokenExpires stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_member_token_life_left_ratio{job="flotilla", member_cluster="member1"}'
        values: 0.2x60
    promql_expr_test:
      - expr: count by (alertname, member_cluster) (ALERTS{alertname="FlotillaMemberTokenExpires", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaSetupFault fires
    interval: 1m
    input_series:
      - series: 'flotilla_setup_fault{job="flotilla", fault="two_detectors"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname, fault) (ALERTS{alertname="FlotillaSetupFault", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaSetupFault", fault="two_detectors"}'}
  - name: FlotillaSetupFault stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_setup_fault{job="flotilla", fault="two_detectors"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, fault) (ALERTS{alertname="FlotillaSetupFault", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaUnservedObjects fires
    interval: 1m
    input_series:
      - series: 'flotilla_unserved_objects{job="flotilla", kind="ServiceExport"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertname="FlotillaUnservedObjects", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaUnservedObjects", kind="ServiceExport"}'}
  - name: FlotillaUnservedObjects stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_unserved_objects{job="flotilla", kind="ServiceExport"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertname="FlotillaUnservedObjects", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaRolloutFailed fires
    interval: 1m
    input_series:
      - series: 'flotilla_rollout_phase{job="flotilla", rollout_namespace="shop", rollout="web", phase="Halted"}'
        values: 1x60
      - series: 'flotilla_rollout_phase{job="flotilla", rollout="global", phase="RolledBack"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname, rollout_namespace, rollout) (ALERTS{alertname="FlotillaRolloutFailed", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaRolloutFailed", rollout_namespace="shop", rollout="web"}'}
          - {value: 1, labels: '{alertname="FlotillaRolloutFailed", rollout="global"}'}
  - name: FlotillaRolloutFailed stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_rollout_phase{job="flotilla", rollout_namespace="shop", rollout="web", phase="Halted"}'
        values: 1x20 0x40
      - series: 'flotilla_rollout_phase{job="flotilla", rollout_namespace="shop", rollout="web", phase="Waiting"}'
        values: 0x20 1x40
    promql_expr_test:
      - expr: count by (alertname, rollout_namespace, rollout) (ALERTS{alertname="FlotillaRolloutFailed", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  # A test's clock starts at 0, so a revision that was cut a day earlier has the timestamp -86400.
  - name: FlotillaRolloutSlow fires
    interval: 1m
    input_series:
      - series: 'flotilla_rollout_revision_start_timestamp_seconds{job="flotilla", rollout_namespace="shop", rollout="web"}'
        values: -86400+0x60
      - series: 'flotilla_rollout_phase{job="flotilla", rollout_namespace="shop", rollout="web", phase="Waiting"}'
        values: 1x60
      - series: 'flotilla_rollout_phase{job="flotilla", rollout_namespace="other", rollout="web", phase="Halted"}'
        values: 1x60
      - series: 'flotilla_rollout_revision_start_timestamp_seconds{job="flotilla", rollout="global"}'
        values: -86400+0x60
      - series: 'flotilla_rollout_phase{job="flotilla", rollout="global", phase="Halted"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, rollout_namespace, rollout) (ALERTS{alertname="FlotillaRolloutSlow", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaRolloutSlow", rollout_namespace="shop", rollout="web"}'}
          - {value: 1, labels: '{alertname="FlotillaRolloutSlow", rollout="global"}'}
  - name: FlotillaRolloutSlow stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_rollout_revision_start_timestamp_seconds{job="flotilla", rollout_namespace="shop", rollout="web"}'
        values: -84000+0x60
      - series: 'flotilla_rollout_phase{job="flotilla", rollout_namespace="shop", rollout="web", phase="Waiting"}'
        values: 1x60
      - series: 'flotilla_rollout_revision_start_timestamp_seconds{job="flotilla", rollout="global"}'
        values: -86400+0x60
      - series: 'flotilla_rollout_phase{job="flotilla", rollout="global", phase="Halted"}'
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname, rollout_namespace, rollout) (ALERTS{alertname="FlotillaRolloutSlow", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: FlotillaRolloutNotReady fires
    interval: 1m
    input_series:
      - series: 'flotilla_rollout_ready{job="flotilla", rollout_namespace="shop", rollout="web"}'
        values: 0x60
    promql_expr_test:
      - expr: count by (alertname, rollout_namespace, rollout) (ALERTS{alertname="FlotillaRolloutNotReady", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="FlotillaRolloutNotReady", rollout_namespace="shop", rollout="web"}'}
  - name: FlotillaRolloutNotReady stays quiet
    interval: 1m
    input_series:
      - series: 'flotilla_rollout_ready{job="flotilla", rollout_namespace="shop", rollout="web"}'
        values: 1x20 0x40
    promql_expr_test:
      - expr: count by (alertname, rollout_namespace, rollout) (ALERTS{alertname="FlotillaRolloutNotReady", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
