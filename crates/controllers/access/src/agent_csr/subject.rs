//! Reads whom a PKCS #10 request asks a certificate for. The API server has checked its signature.

use base64::{Engine, engine::general_purpose::STANDARD};
use yasna::{ASN1Result, BERReader, Tag};

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const ORGANIZATION: &[u64] = &[2, 5, 4, 10];
const ALTERNATIVE_NAMES: &[u64] = &[2, 5, 29, 17];
const EXTENSION_REQUEST: &[u64] = &[1, 2, 840, 113_549, 1, 9, 14];

/// The identity in a request.
#[derive(Default)]
pub(super) struct Subject {
    pub(super) common_names: Vec<String>,
    pub(super) organizations: Vec<String>,
    pub(super) has_alternative_names: bool,
}

/// `None` unless `pem` is exactly one request: with two, the signer might read another one than was approved.
pub(super) fn read(pem: &[u8]) -> Option<Subject> {
    let text = str::from_utf8(pem).ok()?.trim();
    let text = text.strip_prefix("-----BEGIN CERTIFICATE REQUEST-----")?;
    let text = text.strip_suffix("-----END CERTIFICATE REQUEST-----")?;
    let der = STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()?;
    let request = |request: BERReader<'_, '_>| {
        request.read_sequence(|request| {
            let subject = information(request.next())?;
            let (_algorithm, _signature) = (request.next().read_der()?, request.next().read_der()?);
            Ok(subject)
        })
    };
    yasna::parse_der(&der, request).ok()
}

/// Reads a CertificationRequestInfo of RFC 2986.
fn information(reader: BERReader<'_, '_>) -> ASN1Result<Subject> {
    let mut subject = Subject::default();
    reader.read_sequence(|fields| {
        let _version = fields.next().read_der()?;
        fields.next().read_sequence_of(|names| names.read_set_of(|name| subject.read_name(name)))?;
        let _key = fields.next().read_der()?;
        fields.next().read_tagged_implicit(Tag::context(0), |set| set.read_set_of(|it| subject.read_attribute(it)))
    })?;
    Ok(subject)
}

impl Subject {
    fn read_name(&mut self, name: BERReader<'_, '_>) -> ASN1Result<()> {
        let (kind, value) = name.read_sequence(|name| Ok((name.next().read_oid()?, name.next().read_tagged_der()?)))?;
        // A name in a rare encoding still counts, and matches nothing.
        let text = value.as_str().unwrap_or_default().to_owned();
        match kind.components().as_slice() {
            COMMON_NAME => self.common_names.push(text),
            ORGANIZATION => self.organizations.push(text),
            _ => {}
        }
        Ok(())
    }

    fn read_attribute(&mut self, attribute: BERReader<'_, '_>) -> ASN1Result<()> {
        attribute.read_sequence(|attribute| match attribute.next().read_oid()?.components().as_slice() {
            EXTENSION_REQUEST => {
                attribute.next().read_set_of(|list| list.read_sequence_of(|it| self.read_extension(it)))
            }
            _ => attribute.next().read_der().map(drop),
        })
    }

    fn read_extension(&mut self, extension: BERReader<'_, '_>) -> ASN1Result<()> {
        extension.read_sequence(|extension| {
            self.has_alternative_names |= extension.next().read_oid()?.components() == ALTERNATIVE_NAMES;
            let _is_critical = extension.read_optional(|it| it.read_bool())?;
            extension.next().read_der().map(drop)
        })
    }
}
