//! `flotilla interpret`: one operation on local files, answered by the code that the manager runs.

mod input;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use flotilla_api::{Gvk, ObjectKey, keys};
use flotilla_interpreter::{Interpreter, Operation};
use flotilla_runtime::printable;
use serde_json::{Value, json};

use self::input::Input;
use super::{
    files,
    output::{Format, exit_for_usage},
};

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// What to ask about each object. Karmada's names, such as InterpretHealth, work too
    #[arg(ignore_case = true)]
    operation: Question,
    /// YAML or JSON with the objects and any customizations or webhook configurations; - is standard input
    #[arg(short, long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The count to set, for `revise`
    #[arg(long, value_parser = clap::value_parser!(i32).range(0..))]
    replicas: Option<i32>,
    /// The member's copies of the objects, for `retain`
    #[arg(long, value_name = "FILE")]
    observed: Option<PathBuf>,
    /// A binding, or a list of its aggregatedStatus items, for `aggregate`
    #[arg(long, value_name = "FILE")]
    status: Option<PathBuf>,
    /// How to print each result
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Question {
    /// The replica count and what one replica needs
    #[value(alias = "InterpretReplica")]
    Replicas,
    /// The parts of a workload with several pod templates
    #[value(alias = "InterpretComponent")]
    Components,
    /// The objects that must travel with it
    #[value(alias = "InterpretDependency")]
    Dependencies,
    /// The object with the count given by --replicas
    #[value(alias = "ReviseReplica")]
    Revise,
    /// The object with the values kept from --observed
    Retain,
    /// The status that a member would report
    #[value(alias = "InterpretStatus")]
    Status,
    /// Whether a member's copy is healthy
    #[value(alias = "InterpretHealth")]
    Health,
    /// The template's status, given the members' in --status
    #[value(alias = "AggregateStatus")]
    Aggregate,
    /// Only whether the scripts compile; needs no object
    Check,
}

pub(crate) async fn run(flags: Flags) -> Result<()> {
    check_flags(&flags);
    let Input { customizations, webhooks, objects } = Input::read(&flags.files)?;
    let (interpreter, customization_count) = (Interpreter::default(), customizations.len());
    interpreter.set_customizations(customizations);
    interpreter.set_webhooks(webhooks);
    let Some(operation) = flags.operation.operation() else { return check(&interpreter, customization_count).await };

    ensure!(!objects.is_empty(), "the files hold no object to interpret; name one with another -f");
    let observed = flags.observed.as_deref().map_or(Ok(Vec::new()), |path| files::Reader::default().read(path))?;
    let items = flags.status.as_deref().map_or(Ok(Vec::new()), input::status_items)?;
    let answer = async |mut object: Value| -> Result<Value> {
        Ok(match operation {
            Operation::InterpretReplica => {
                let replicas = interpreter.replicas(&object).await?.unwrap_or_default();
                json!({ "replicas": replicas.count, "replicaRequirements": replicas.requirements })
            }
            Operation::InterpretComponent => json!(interpreter.components(&object).await?),
            Operation::InterpretDependency => json!(interpreter.dependencies(&object).await?),
            Operation::InterpretStatus => json!(interpreter.reflect_status(&object).await?),
            Operation::InterpretHealth => json!(interpreter.health(&object).await?),
            Operation::AggregateStatus => json!(interpreter.aggregate_status(&object, &items).await?),
            Operation::ReviseReplica => {
                interpreter.revise_replicas(&mut object, flags.replicas.unwrap_or_default()).await?;
                object
            }
            Operation::Retain => {
                let observed = counterpart(&object, &observed)?;
                interpreter.retain(&mut object, observed).await?;
                object
            }
        })
    };
    let mut errors = Vec::new();
    for object in objects {
        let (kind, name) = (Gvk::of(&object).context("an object has no kind")?, describe(&object));
        let by_label = operation == Operation::Retain && object["metadata"]["labels"][keys::RETAIN_REPLICAS] == "true";
        let source = interpreter.source(&kind, operation).map(|source| source.to_string());
        let source = source.or_else(|| by_label.then(|| format!("the label {}", keys::RETAIN_REPLICAS)));
        match (answer(object).await, source) {
            (Ok(result), Some(source)) => print(flags.output, &format!("{name}, by {source}"), &result)?,
            (Ok(_), None) => errors.push(format!("{name}: nothing answers {operation} for {kind}")),
            (Err(error), _) => errors.push(format!("{name}: {error}")),
        }
    }
    fail_with(&errors)
}

impl Question {
    fn operation(self) -> Option<Operation> {
        match self {
            Self::Replicas => Some(Operation::InterpretReplica),
            Self::Components => Some(Operation::InterpretComponent),
            Self::Dependencies => Some(Operation::InterpretDependency),
            Self::Revise => Some(Operation::ReviseReplica),
            Self::Retain => Some(Operation::Retain),
            Self::Status => Some(Operation::InterpretStatus),
            Self::Health => Some(Operation::InterpretHealth),
            Self::Aggregate => Some(Operation::AggregateStatus),
            Self::Check => None,
        }
    }
}

fn check_flags(flags: &Flags) {
    for (flag, given, question, name) in [
        ("--replicas", flags.replicas.is_some(), Question::Revise, "revise"),
        ("--observed", flags.observed.is_some(), Question::Retain, "retain"),
        ("--status", flags.status.is_some(), Question::Aggregate, "aggregate"),
    ] {
        match (given, flags.operation == question) {
            (false, true) => exit_for_usage(&format!("{name} needs {flag}")),
            (true, false) => exit_for_usage(&format!("{flag} only goes with {name}")),
            _ => {}
        }
    }
    let paths = flags.files.iter().chain(&flags.observed).chain(&flags.status);
    if paths.filter(|path| *path == Path::new("-")).count() > 1 {
        exit_for_usage("standard input can be read only once");
    }
}

async fn check(interpreter: &Interpreter, customizations: usize) -> Result<()> {
    ensure!(customizations > 0, "the files hold no ResourceInterpreterCustomization");
    fail_with(&interpreter.faults().await.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    Ok(writeln!(io::stdout(), "all scripts compile")?)
}

/// The observed object of the same kind and name. A file that is applied with `-n` has no namespace to compare.
fn counterpart<'a>(desired: &Value, observed: &'a [Value]) -> Result<&'a Value> {
    let wanted = &desired["metadata"];
    let is_counterpart = |other: &&Value| {
        let namespaces = [&wanted["namespace"], &other["metadata"]["namespace"]];
        Gvk::of(other) == Gvk::of(desired)
            && other["metadata"]["name"] == wanted["name"]
            && (namespaces[0] == namespaces[1] || namespaces.contains(&&Value::Null))
    };
    observed.iter().find(is_counterpart).context("--observed holds no object of this kind and name")
}

fn describe(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let key = ObjectKey::new(text("/metadata/namespace"), text("/metadata/name"));
    format!("{} {key}", text("/kind")).trim_end().escape_debug().to_string()
}

fn print(format: Format, title: &str, result: &Value) -> Result<()> {
    let text = match format {
        Format::Yaml => format!("--- # {}\n{}", printable(title), format.document(result)?),
        Format::Json => format.document(result)?,
    };
    Ok(writeln!(io::stdout(), "{}", text.strip_suffix('\n').unwrap_or(&text))?)
}

/// Fails if there are errors, each on a line of its own.
fn fail_with(errors: &[String]) -> Result<()> {
    ensure!(errors.is_empty(), "{}", errors.join("\nerror: "));
    Ok(())
}
