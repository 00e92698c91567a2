use serde_json::{Value, json};

use crate::{
    Error,
    fixtures::{customization, item, object, scripted, widget},
};

/// Runs `body` as ReflectStatus of a widget `o`; the body starts on line 1.
async fn reflect(body: &str, rest: Value) -> Result<Value, Error> {
    let interpreter = scripted("statusReflection", &format!("function ReflectStatus(o) {body}\nend"));
    Ok(interpreter.reflect_status(&widget(rest)).await?.unwrap())
}

async fn assert_values(cases: &[(&str, Value)]) {
    for (expression, expected) in cases {
        let status = reflect(&format!("local kube = require('kube') return {{ {expression} }}"), json!({})).await;
        let expected = json!({"v": expected});
        assert_eq!(status.as_ref(), Ok(&expected), "{expression}");
    }
}

async fn assert_errors(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let error = reflect(body, json!({})).await.expect_err(body).to_string();
        assert!(error.contains(expected), "{body}\n{error}");
    }
}

#[tokio::test]
async fn numbers_keep_their_digits() {
    assert_values(&[
        ("v = 6 / 2", json!(3)),
        ("v = 1 / 4", json!(0.25)),
        ("v = 2^53", json!(9_007_199_254_740_992_i64)),
        ("v = 1234567890123456789", json!(1_234_567_890_123_456_800_i64)),
        ("v = 1e30", json!(1e30)),
        ("v = 1e-20", json!(1e-20)),
        ("v = tostring(2^50)", json!("1125899906842624")),
        ("v = 2^50 .. '/' .. 1 + 1 .. '/' .. 0.1 + 0.2", json!("1125899906842624/2/0.30000000000000004")),
        ("v = table.concat({2^50, 1e-5, 1234567.5}, ' ')", json!("1125899906842624 1e-05 1.2345675e+06")),
        ("v = {tonumber('1.5', 10), tonumber('ff', 16), tonumber(nil) == nil}", json!([1.5, 255, true])),
        ("v = {tonumber('12e4') == nil, tonumber('1.2e3'), tonumber('0x1e')}", json!([true, 1200, 30])),
    ])
    .await;
}

#[tokio::test]
async fn format_follows_go() {
    assert_values(&[
        ("v = string.format('%v %v %v %v %s', 1, 1.5, 'a', true, nil)", json!("1 1.5 a true nil")),
        ("v = string.format('%d %i %d %s', 3.9, 2^50, '12', 2^50)", json!("3 1125899906842624 12 1125899906842624")),
        ("v = string.format('%5d|%-5d|%05d|%+d|%.3d', 1, 2, -3, 4, 5)", json!("    1|2    |-0003|+4|005")),
        ("v = string.format('%x %#X %o %b %c %x', 255, 255, 8, 5, 65, 'hi')", json!("ff 0XFF 10 101 A 6869")),
        ("v = string.format('%.2f %e %g %.3g', 1.005, 1500, 1e21, 1234.5)", json!("1.00 1.500000e+03 1e+21 1.23e+03")),
        (r#"v = string.format('%q %.2s %4s', 'a"\n', 'äöü', 'é')"#, json!(r#""a\"\n" äö    é"#)),
        ("v = string.format('%d%% %s', 5) .. ('%s'):format(1, 2)", json!("5% %!s(MISSING)1")),
    ])
    .await;
}

#[tokio::test]
async fn the_dialect_is_that_of_gopher_lua() {
    let long_chain = format!("v = #('a'{})", " .. 'a'".repeat(149));
    assert_values(&[
        ("v = (function() for i = 1, 3 do if i < 3 then goto on end do return i end ::on:: end end)()", json!(3)),
        ("v = (function(first, ...) return {arg.n, arg[2]} end)(1, 2, 3)", json!([2, 3])),
        (r"v = 'a\.b\-\65\\'", json!(r"a.b-A\")),
        ("v = {table.getn({1, 2}), table.maxn({[7] = 1}), math.mod(-7, 4), unpack({9})}", json!([2, 7, 1, 9])),
        ("v = {('äb'):upper(), _VERSION, math.log10(1000)}", json!(["ÄB", "Lua 5.1", 3])),
        ("v = os.time({year = 2024, month = 14, day = 1, hour = 0})", json!(1_738_368_000)),
        ("v = os.date('!%Y-%m-%dT%H:%M:%SZ %j 5%', 86399)", json!("1970-01-01T23:59:59Z %j 5%")),
        ("v = os.time(os.date('*t', 1700000000))", json!(1_700_000_000)),
        ("v = {pcall(function() return 1, 2 end)}", json!([true, 1, 2])),
        ("v = {pcall(error, {code = 1})}", json!([false, {"code": 1}])),
        ("v = {xpcall(function() error('a', 0) end, function(e) return e .. 'b' end)}", json!([false, "ab"])),
        ("v = type(select(2, pcall(kube.resourceAdd, 'lots')))", json!("string")),
        (&long_chain, json!(150)),
    ])
    .await;
}

#[tokio::test]
async fn tables_are_edited_and_visited_in_a_stable_order() {
    let body = "
        local list, by_pairs, by_next, map = {3, 1}, {}, {}, {b = 1, c = 1, a = 1, 10, 20}
        table.insert(list, 2) table.insert(list, 1, 9) table.insert(list, nil) table.insert(list, 7)
        local removed = {table.remove(list), table.remove(list, 2)}
        table.sort(list, function(a, b) return a >= b end)
        map.z = 1 map.y = 1
        for key in pairs(map) do table.insert(by_pairs, key) map.b = nil end
        for key in next, map do table.insert(by_next, key) map[key] = nil end
        return {list = list, removed = removed, by_pairs = by_pairs, by_next = by_next, empty = next(map) == nil}";
    let keys = json!([1, 2, "a", "c", "z", "y"]);
    let expected = json!({"list": [9, 2, 1], "removed": [7, 3], "by_pairs": keys, "by_next": keys, "empty": true});
    assert_eq!(reflect(body, json!({})).await, Ok(expected));

    let mut numbers: Vec<u32> = (0..200).map(|n| n * 7919 % 101).collect();
    let sorted = reflect("table.sort(o.list) return {v = o.list}", json!({"list": numbers})).await;
    numbers.sort_unstable();
    assert_eq!(sorted, Ok(json!({"v": numbers})));
}

#[tokio::test]
async fn a_walk_with_next_fits_the_time_limit_and_can_be_nested() {
    let body = "
        local steps, couples, small = 0, {}, {a = 1, b = 1}
        for _ in next, o.list do steps = steps + 1 end
        for one in next, small do for other in next, small do table.insert(couples, one .. other) end end
        return {steps = steps, couples = couples}";
    let expected = json!({"steps": 5000, "couples": ["aa", "ab", "ba", "bb"]});
    assert_eq!(reflect(body, json!({"list": vec![0; 5000]})).await, Ok(expected));
}

/// C Lua's own matcher is the reference for ours.
#[tokio::test]
async fn patterns_match_as_in_c_lua() {
    let subjects = ["", "a", "aab.b", "(a(b))c]", "ab ab-1\0é"];
    let atoms = ["a", ".-", "(%a+)", "b*", "[^a]?", "[]a-c%d-]", "%b()", "()", "(a?)%1", "%.", "%W", "$", "^"];
    let patterns: Vec<String> = atoms.iter().flat_map(|one| atoms.map(|other| format!("{one}{other}"))).collect();
    let probe = "
        local found = {}
        local function note(...)
          for i = 1, select('#', ...) do
            local value = select(i, ...)
            found[#found + 1] = type(value) == 'string' and table.concat({value:byte(1, -1)}, '.') or tostring(value)
          end
        end
        for _, subject in ipairs(subjects) do
          if pcall(string.find, subject, pattern) then
            note(subject:find(pattern)) note(subject:match(pattern, -3)) note(subject:find(pattern, 1, true))
            if pattern:sub(1, 1) ~= '^' then for one, two in subject:gmatch(pattern) do note(one, two) end end
          end
        end
        return {v = table.concat(found, ' ')}";
    let reference = mlua::Lua::new();
    reference.globals().set("subjects", subjects).unwrap();
    for pattern in patterns {
        reference.globals().set("pattern", pattern.as_str()).unwrap();
        let expected: String = reference.load(probe).eval::<mlua::Table>().unwrap().get("v").unwrap();
        let body = format!("local subjects, pattern = o.subjects, o.pattern {probe}");
        let found = reflect(&body, json!({"subjects": subjects, "pattern": pattern})).await;
        assert_eq!(found, Ok(json!({"v": expected})), "{pattern}");
    }
}

#[tokio::test]
async fn the_kube_module_adds_quantities_and_reads_pod_templates() {
    let template = "{spec = {serviceAccountName = 'sa', containers = {{resources = {limits = {cpu = 0.5}}}}}}";
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "namespace": "default", "name": "sa"});
    assert_values(&[
        ("v = {kube.resourceAdd('1Gi', nil, '512Mi'), kube.resourceAdd()}", json!(["1536Mi", "0"])),
        ("v = {kube.getResourceQuantity('250m'), kube.getResourceQuantity('1Ki')}", json!([0.25, 1024])),
        (&format!("v = kube.accuratePodRequirements({template})"), json!({"resourceRequest": {"cpu": "500m"}})),
        (&format!("v = kube.getPodDependencies({template}, nil)"), json!([account])),
        ("v = {kube.accuratePodRequirements({}) == nil, #kube.getPodDependencies({}, 'ns')}", json!([true, 0])),
    ])
    .await;
}

#[tokio::test]
async fn errors_name_their_line() {
    assert_errors(&[
        ("\n\nreturn o.spec.size", "customization mine, line 3: InterpretStatus of example.io/v1 Widget: the script"),
        ("\nif then", "line 2: InterpretStatus of example.io/v1 Widget: the script does not compile: unexpected"),
        ("\nerror({})", "line 2"),
        ("\nlocal x = 'a' ..\n'b'\nx = x .. nil", "line 4"),
        ("local x = 'a' .. nil", "the script failed: attempt to concatenate a nil value"),
        ("\nlocal x = require('kube').resourceAdd('lots')", "line 2"),
        ("require('kube').resourceAdd(1)", "must be a string or nil"),
        ("require('kube').getResourceQuantity('-1')", "negative"),
        ("\nfor _ in pairs(nil) do end", "line 2"),
        ("string.find('a', '[a')", "missing ']'"),
        ("string.find('a', '(a')", "unfinished capture"),
        ("os.date('%c', 1e300)", "out of range"),
    ])
    .await;
    let error = scripted("healthInterpretation", "x = 1").health(&widget(json!({}))).await.unwrap_err();
    assert!(error.to_string().ends_with("the script defines no function InterpretHealth"), "{error}");
}

#[tokio::test]
async fn results_that_json_cannot_hold_are_errors() {
    assert_errors(&[
        ("return nil", "expected a table, got nil"),
        ("return {1}", "the status is not an object"),
        ("return {v = {[1] = 1, [3] = 3}}", "a list with gaps"),
        ("return {1, v = 1}", "both names and positions"),
        ("return {v = print}", "a function"),
        ("return {v = 0/0}", "undefined number"),
        ("return {a = o, b = o}", "the same table twice"),
        ("o.self = o return o", "the same table twice"),
        ("for i = 1, 10000 do o = {v = o} end return o", "nested so deeply"),
    ])
    .await;
}

#[tokio::test]
async fn empty_tables_are_dropped_unless_an_argument_shows_their_shape() {
    let mut shapes = widget(json!({"spec": {"list": [], "map": {}, "items": [{"map": {}}, null, {"list": []}]}}));
    assert_eq!(reflect("return o.spec", shapes.clone()).await, Ok(json!({"items": [{}, {}]})));
    assert_eq!(reflect("return {}", json!({})).await, Ok(json!({})));

    let script = "function Retain(mine, live) mine.spec.new, mine.spec.live = {}, live.spec.live return mine end";
    scripted("retention", script).retain(&mut shapes, &widget(json!({"spec": {"live": []}}))).await.unwrap();
    assert_eq!(shapes["spec"], json!({"list": [], "map": {}, "items": [{"map": {}}, {"list": []}], "live": []}));
}

#[tokio::test]
async fn each_operation_calls_its_function() {
    let mut widget = widget(json!({"spec": {"size": 2.9}}));
    let script = "function GetReplicas(o) return o.spec.size, {ResourceRequest = {cpu = 0.5, Name = '1'}} end";
    let replicas = scripted("replicaResource", script).replicas(&widget).await.unwrap().unwrap();
    assert_eq!(replicas.count, 2);
    assert_eq!(json!(replicas.requirements), json!({"resourceRequest": {"cpu": "500m", "Name": "1"}}));

    let script = "function GetComponents(o) return {{name = 'a', replicas = 1}} end";
    let components = scripted("componentResource", script).components(&widget).await.unwrap();
    assert_eq!(json!(components), json!([{"name": "a", "replicas": 1}]));

    let script = "function ReviseReplica(o, count) o.spec.size = count return o end";
    assert_eq!(scripted("replicaRevision", script).revise_replicas(&mut widget, 7).await, Ok(true));
    assert_eq!(widget["spec"], json!({"size": 7}));

    let script = "function AggregateStatus(o, items) o.status = items and items[1] return o end";
    let (interpreter, member) = (scripted("statusAggregation", script), [item("m", "Healthy", json!({"n": 1}))]);
    assert_eq!(interpreter.aggregate_status(&widget, &member).await, Ok(Some(json!(member[0]))));
    assert_eq!(interpreter.aggregate_status(&widget, &[]).await, Ok(Some(Value::Null)));
}

#[tokio::test]
async fn unusable_answers_are_refused_and_change_nothing() {
    let (mut widget, original) = (widget(json!({})), widget(json!({})));
    for count in ["-1", "2^31", "'3'", "nil"] {
        let script = format!("function GetReplicas() return {count} end");
        assert!(scripted("replicaResource", &script).replicas(&widget).await.is_err(), "{count}");
    }
    for list in ["nil", "{{kind = 'Secret', name = 'a'}}", "{{apiVersion = 'v1', kind = 'Secret'}}"] {
        let script = format!("function GetDependencies() return {list} end");
        assert!(scripted("dependencyInterpretation", &script).dependencies(&widget).await.is_err(), "{list}");
    }
    assert!(scripted("healthInterpretation", "function InterpretHealth() return 1 end").health(&widget).await.is_err());
    let renaming = scripted("retention", "function Retain(o) o.metadata.name = 'other' return o end");
    assert!(renaming.retain(&mut widget, &original).await.unwrap_err().to_string().contains("metadata.name"));
    assert_eq!(widget, original);
}

#[tokio::test]
async fn nothing_outlasts_a_call() {
    let script = "function InterpretHealth()
        local kube = require('kube')
        local clean = not (seen or string.seen or table.seen or kube.seen or package.loaded.seen)
        seen, string.seen, table.seen, kube.seen, package.loaded.seen = true, true, true, true, true
        return clean
      end";
    let interpreter = scripted("healthInterpretation", script);
    for _ in 0..2 {
        assert_eq!(interpreter.health(&widget(json!({}))).await, Ok(Some(true)));
    }
}

#[tokio::test]
async fn scripts_reach_nothing_outside() {
    let absent = "v = not (io or debug or coroutine or os.execute or os.getenv or os.remove or package.loadlib)";
    assert_values(&[(absent, json!(true))]).await;
    assert_errors(&[("require('io')", "module 'io' not found")]).await;
    for name in ["load", "loadstring", "loadfile", "dofile", "setmetatable", "string.dump", "string.rep"] {
        assert_errors(&[(&format!("{name}('')"), &format!("{name} is not available"))]).await;
    }
    let error = scripted("healthInterpretation", "\x1bLuaR\0").health(&widget(json!({}))).await.unwrap_err();
    assert!(error.to_string().contains("binary chunk"), "{error}");
}

const HALF_A_MEGABYTE: &str = "local s = 'a' for i = 1, 19 do s = s .. s end";

#[tokio::test]
async fn runaway_time_is_stopped() {
    let stopped = "the script was stopped";
    assert_errors(&[
        ("\nwhile true do end", "line 2: InterpretStatus of example.io/v1 Widget: the script was stopped: it ran for"),
        (
            "local function spin() while true do end end while true do xpcall(function() pcall(spin) end, spin) end",
            stopped,
        ),
        (&format!("{HALF_A_MEGABYTE} pcall(string.find, s, '.-.-.-.-b') return {{}}"), stopped),
        (
            &format!(
                "{HALF_A_MEGABYTE} local f, t = '%.0s', {{s .. s .. s .. s}} for i = 1, 16 do f = f .. f end \
                      for i = 2, 2^16 do t[i] = t[1] end while true do string.format(f, unpack(t)) end"
            ),
            stopped,
        ),
        ("local t = {} for i = 1, 1e5 do t[i] = -i end while true do table.sort(t, math.max) end", stopped),
    ])
    .await;
}

#[tokio::test]
async fn runaway_memory_and_recursion_are_stopped() {
    let stopped = "the script was stopped";
    let many = format!("{HALF_A_MEGABYTE} local t = {{}} for i = 1, 5000 do t[i] = s end");
    assert_errors(&[
        ("local function deep() return 1 + deep() end deep()", stopped),
        ("local s = 'a' pcall(function() while true do s = s .. s end end) return {}", "a string of more than 4 MiB"),
        (&format!("{many} pcall(function() for i = 1, #t do t[i] = s .. i end end) return {{}}"), "32 MiB of memory"),
        (&format!("{many} table.concat(t)"), stopped),
        (&format!("{many} string.format('%s%s%s%s%s%s%s%s%s', unpack(t))"), stopped),
        (&format!("{many} return {{v = t}}"), stopped),
    ])
    .await;
}

#[tokio::test]
async fn a_runaway_script_holds_up_no_other_and_is_soon_left_alone() {
    let (interpreter, gadget) = (crate::Interpreter::default(), object("example.io/v1", "Gadget", json!({})));
    interpreter.set_customizations([
        customization("spin", &widget(json!({})), "healthInterpretation", "while true do end"),
        customization("fine", &gadget, "healthInterpretation", "function InterpretHealth() return true end"),
    ]);
    let mut spinning = std::pin::pin!(async {
        let mut runs = 0;
        for name in 0..100 {
            let error = interpreter.health(&widget(json!({"metadata": {"name": name}}))).await.unwrap_err();
            runs += usize::from(!error.to_string().contains("not called for now"));
        }
        runs
    });
    tokio::select! {
        biased;
        _ = &mut spinning => panic!("the other kind had to wait"),
        health = interpreter.health(&gadget) => assert_eq!(health, Ok(Some(true))),
    }
    assert_eq!(spinning.await, 3);
}
