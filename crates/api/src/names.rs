//! Names that are derived from other names.
//!
//! Karmada's names leave out the API group and letter case, so two templates can want the same one, and some come out
//! invalid. Such templates get an *alternative* name, which is always valid and depends on the whole identity.

use xxhash_rust::xxh3::xxh3_64;

use crate::{Gvk, ObjectKey, keys, syntax};

/// The namespace of the control plane's own objects.
pub const SYSTEM_NAMESPACE: &str = "karmada-system";
/// The namespace of the members' Secrets and Leases.
pub const CLUSTER_NAMESPACE: &str = "karmada-cluster";
/// The namespace of the Secrets that hold the revisions of rollouts.
pub const REVISIONS_NAMESPACE: &str = "flotilla-revisions";
/// The Secret on a Pull member that holds its agent's kubeconfig for the hub, and the key of that file.
pub const AGENT_KUBECONFIG: &str = "karmada-kubeconfig";
const EXECUTION_PREFIX: &str = "karmada-es-";

/// The namespace that holds the Works of `cluster`.
pub fn execution_namespace(cluster: &str) -> String {
    format!("{EXECUTION_PREFIX}{cluster}")
}

/// The cluster whose Works `namespace` holds, if it is an execution namespace.
pub fn cluster_of(namespace: &str) -> Option<&str> {
    namespace.strip_prefix(EXECUTION_PREFIX).filter(|cluster| !cluster.is_empty())
}

/// Whether `namespace` belongs to the control plane, so that nothing in it is a template.
pub fn is_reserved_namespace(namespace: &str) -> bool {
    matches!(namespace, SYSTEM_NAMESPACE | CLUSTER_NAMESPACE | REVISIONS_NAMESPACE)
        || namespace.starts_with(EXECUTION_PREFIX)
}

/// The name of a template's binding: Karmada's, or the alternative if that would be invalid.
pub fn binding(gvk: &Gvk, template: &ObjectKey) -> String {
    let name = name_and_kind(gvk, template);
    if syntax::is_subdomain(&name) { name } else { alternative_binding(gvk, template) }
}

/// The name of a template's binding when another template holds the usual one.
pub fn alternative_binding(gvk: &Gvk, template: &ObjectKey) -> String {
    alternative(&name_and_kind(gvk, template), gvk, template)
}

/// The name of a template's Works: Karmada's, or the alternative if that would be invalid.
pub fn work(gvk: &Gvk, template: &ObjectKey) -> String {
    let identity = match template.namespace() {
        "" => name_and_kind(gvk, template),
        namespace => format!("{}-{}", namespace.to_lowercase(), name_and_kind(gvk, template)),
    };
    let name = format!("{}-{}", stem(template), short_hash(&identity));
    if syntax::is_subdomain(&name) { name } else { alternative_work(gvk, template) }
}

/// The name of a template's Works when another template holds the usual one.
pub fn alternative_work(gvk: &Gvk, template: &ObjectKey) -> String {
    alternative(&stem(template), gvk, template)
}

/// The name of the Works of the binding called `binding_name`: the alternative one if the binding's is.
pub fn work_of_binding(binding_name: &str, gvk: &Gvk, template: &ObjectKey) -> String {
    if binding_name == alternative_binding(gvk, template) {
        alternative_work(gvk, template)
    } else {
        work(gvk, template)
    }
}

/// The label that the binding `parent` puts on the bindings of its dependencies.
pub fn depended_by_label(parent: &ObjectKey) -> String {
    format!("{}{}", keys::DEPENDED_BY_PREFIX, short_hash(&format!("{}/{}", parent.namespace(), parent.name())))
}

/// The name of the Service that is derived from the ServiceImport `import`. One that would be too long ends in a hash.
pub fn derived_service(import: &str) -> String {
    let name = format!("derived-{import}");
    if name.len() <= syntax::MAX_LABEL_BYTES {
        return name;
    }
    let hash = format!("-{:016x}", xxh3_64(import.as_bytes()));
    format!("{}{hash}", &name[..name.floor_char_boundary(syntax::MAX_LABEL_BYTES - hash.len())])
}

/// A new value for a permanent id label.
pub fn new_permanent_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// A permanent id for what `origin` brings about under `key`, such as a dependency's binding for the id of a workload's
/// policy. It is the same after a restore from a backup that holds only the origin.
pub fn derived_permanent_id(origin: &str, key: &ObjectKey) -> String {
    let hash = xxhash_rust::xxh3::xxh3_128(format!("{origin} {key}").as_bytes());
    uuid::Builder::from_random_bytes(hash.to_be_bytes()).into_uuid().to_string()
}

/// The 32-bit FNV-1a hash, on which Karmada's names and tie-breaks rest.
pub fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(2_166_136_261, |sum, byte| (sum ^ u32::from(byte)).wrapping_mul(16_777_619))
}

fn stem(template: &ObjectKey) -> String {
    template.name().to_lowercase().replace(':', ".")
}

fn name_and_kind(gvk: &Gvk, template: &ObjectKey) -> String {
    format!("{}-{}", stem(template), gvk.kind().to_lowercase())
}

/// The hash in decimal, with each digit swapped for a character that cannot spell a word.
fn short_hash(text: &str) -> String {
    let swap = |digit: u8| char::from(b"456789bcdf"[usize::from(digit - b'0')]);
    fnv1a(text).to_string().bytes().map(swap).collect()
}

/// The valid characters of `readable`, then a hash of the template's identity in any version of its API.
fn alternative(readable: &str, gvk: &Gvk, template: &ObjectKey) -> String {
    let identity = [gvk.group(), gvk.kind(), template.namespace(), template.name()].join("\0");
    let hash = format!("{:016x}", xxh3_64(identity.as_bytes()));
    let words = readable.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut prefix = words.collect::<Vec<_>>().join("-");
    prefix.truncate(syntax::MAX_NAME_BYTES - hash.len() - 1);
    if prefix.is_empty() { hash } else { format!("{prefix}-{hash}") }
}
