//! Reads the subject and the dates of an X.509 certificate. It verifies nothing: that is for the hub to do.

use rcgen::DnType;
use yasna::{ASN1Result, BERReader, Tag, tags::TAG_UTCTIME};

pub(crate) struct Certificate {
    pub subject: Vec<(DnType, String)>,
    /// Both in seconds since 1970.
    pub issued: i64,
    pub expires: i64,
}

impl Certificate {
    /// The first certificate of a chain in PEM.
    pub(crate) fn read(chain: &[u8]) -> Option<Self> {
        let certificate = pem::parse(chain).ok()?;
        let signed = parts(certificate.contents())?.into_iter().next()?;
        let mut fields = parts(&signed)?;
        let tag_of = |field: &[u8]| yasna::parse_der(field, |it| it.read_tagged_der().map(|it| it.tag()));
        fields.retain(|field| tag_of(field) != Ok(Tag::context(0)));
        let [_serial, _algorithm, _issuer, validity, subject, ..] = &fields[..] else { return None };
        let [issued, expires] = yasna::parse_der(validity, |it| it.collect_sequence_of(time)).ok()?.try_into().ok()?;
        let subject = yasna::parse_der(subject, |it| it.collect_sequence_of(|set| set.collect_set_of(attribute)));
        Some(Self { subject: subject.ok()?.concat(), issued, expires })
    }
}

/// The elements of a sequence, still encoded.
fn parts(sequence: &[u8]) -> Option<Vec<Vec<u8>>> {
    yasna::parse_der(sequence, |it| it.collect_sequence_of(|part| part.read_der())).ok()
}

fn time(reader: BERReader<'_, '_>) -> ASN1Result<i64> {
    Ok(match reader.lookahead_tag()? == TAG_UTCTIME {
        true => reader.read_utctime()?.datetime().unix_timestamp(),
        false => reader.read_generalized_time()?.datetime().unix_timestamp(),
    })
}

fn attribute(reader: BERReader<'_, '_>) -> ASN1Result<(DnType, String)> {
    reader.read_sequence(|pair| {
        let field = DnType::from_oid(pair.next().read_oid()?.components());
        Ok((field, String::from_utf8_lossy(pair.next().read_tagged_der()?.value()).into_owned()))
    })
}
