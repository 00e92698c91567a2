use flotilla_api::work::Work;
use serde_json::json;

use crate::typed;

#[test]
fn only_a_work_applied_as_it_stands_says_what_the_member_runs() {
    for (suspended, status, observed, wanted) in [
        (false, "True", 2, true),
        (false, "True", 0, true),
        (false, "True", 1, false),
        (false, "False", 2, false),
        (true, "True", 0, false),
    ] {
        let work = json!({"metadata": {"generation": 2}, "spec": {"suspendDispatching": suspended},
            "status": {"conditions": [{"type": "Applied", "status": status, "observedGeneration": observed}]}});
        assert_eq!(typed::<Work>(work).is_delivered(), wanted, "{suspended} {status} {observed}");
    }
}
