//! Kubernetes quantities, with exact arithmetic, read and written as Kubernetes does.

use std::{
    borrow::Cow,
    cmp::Ordering,
    collections::BTreeMap,
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub, SubAssign},
    str::FromStr,
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const NANOS_PER_MILLI: i128 = 1_000_000;
/// Each suffix is a thousand times the one before, starting from a billionth.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each is 1024 times the one before, starting from one.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO_DIGITS: i64 = 9;
/// Kubernetes caps amounts with a binary suffix here.
const MAX_BINARY_NANOS: i128 = i64::MAX as i128 * NANOS_PER_UNIT;

/// An amount for each resource, by name.
pub type ResourceList = BTreeMap<String, Quantity>;

/// An amount such as `250m` or `4Gi`, exact to a billionth.
///
/// Quantities compare by amount, whatever their format, and print as Kubernetes prints them. Arithmetic saturates, far
/// beyond 64 bits, and keeps the format of the left side unless that is zero.
#[derive(Clone, Copy, Default)]
pub struct Quantity {
    nanos: i128,
    format: QuantityFormat,
}

/// The family of suffixes with which a quantity is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuantityFormat {
    /// Powers of 1000: `m`, `k`, `M` and so on.
    #[default]
    Decimal,
    /// Powers of 1024: `Ki`, `Mi` and so on.
    Binary,
    /// Powers of ten: `e3`, `e6` and so on.
    Exponent,
}

impl Quantity {
    /// Nothing.
    pub const ZERO: Self = Self::new(0, QuantityFormat::Decimal);

    /// `units` whole units.
    pub const fn new(units: i64, format: QuantityFormat) -> Self {
        Self { nanos: units as i128 * NANOS_PER_UNIT, format }
    }

    /// `millis` thousandths.
    pub const fn from_milli(millis: i64, format: QuantityFormat) -> Self {
        Self { nanos: millis as i128 * NANOS_PER_MILLI, format }
    }

    /// The amount in whole units, rounded away from zero and saturating.
    pub fn value(self) -> i64 {
        self.in_units_of(NANOS_PER_UNIT)
    }

    /// The amount in thousandths, rounded away from zero and saturating.
    pub fn milli_value(self) -> i64 {
        self.in_units_of(NANOS_PER_MILLI)
    }

    /// The amount as a float, which may lose precision.
    pub fn to_f64(self) -> f64 {
        (self.nanos / NANOS_PER_UNIT) as f64 + (self.nanos % NANOS_PER_UNIT) as f64 / NANOS_PER_UNIT as f64
    }

    /// Whether the amount is zero.
    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    /// The amount `factor` times over, saturating.
    #[must_use]
    pub fn times(self, factor: i64) -> Self {
        Self { nanos: self.nanos.saturating_mul(factor.into()), ..self }
    }

    fn in_units_of(self, nanos: i128) -> i64 {
        let rounded = self.nanos / nanos + (self.nanos % nanos).signum();
        i64::try_from(rounded).unwrap_or(if rounded < 0 { i64::MIN } else { i64::MAX })
    }

    fn format_with(self, other: Self) -> QuantityFormat {
        if self.is_zero() { other.format } else { self.format }
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos), format: self.format_with(other) }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos), format: self.format_with(other) }
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Quantity {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(StringOrNumber)
    }
}

struct StringOrNumber;

impl de::Visitor<'_> for StringOrNumber {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity such as 250m or 4Gi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        text.trim().parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
        Ok(Quantity::new(number, QuantityFormat::Decimal))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Quantity, E> {
        Ok(Quantity::ZERO)
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$",
        })
    }
}

/// Why a text is not a quantity. The text itself is left out, as it may come from anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidQuantity {
    /// It is not a number with a known suffix.
    #[error("a quantity is a number with an optional suffix, such as 250m or 4Gi")]
    Syntax,
    /// It is beyond about 10^29.
    #[error("the quantity is too large")]
    TooLarge,
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, InvalidQuantity> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
            return Err(InvalidQuantity::Syntax);
        }
        let (format, factor, exponent) = read_suffix(suffix).ok_or(InvalidQuantity::Syntax)?;

        let digits = multiply(whole.bytes().chain(fraction.bytes()), factor);
        let nanos = shift(&digits, exponent + NANO_DIGITS - fraction.len() as i64);
        let nanos = match format {
            QuantityFormat::Binary => nanos.map_or(MAX_BINARY_NANOS, |nanos| nanos.min(MAX_BINARY_NANOS)),
            _ => nanos.ok_or(InvalidQuantity::TooLarge)?,
        };
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, format })
    }
}

/// What a suffix stands for: its format, a factor and a power of ten.
fn read_suffix(suffix: &str) -> Option<(QuantityFormat, u128, i64)> {
    if let Some(step) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((QuantityFormat::Decimal, 1, 3 * step as i64 - NANO_DIGITS));
    }
    if let Some(step) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((QuantityFormat::Binary, 1 << (10 * step), 0));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((QuantityFormat::Exponent, 1, exponent.into()))
}

/// Long multiplication, so that any number of ASCII digits stays exact. The least significant digit comes first.
fn multiply(number: impl DoubleEndedIterator<Item = u8>, factor: u128) -> Vec<u8> {
    let (mut digits, mut product, mut carry) = (number.rev().peekable(), Vec::new(), 0);
    while carry > 0 || digits.peek().is_some() {
        carry += digits.next().map_or(0, |digit| u128::from(digit - b'0') * factor);
        product.push((carry % 10) as u8);
        carry /= 10;
    }
    product
}

/// `digits` times ten to the `exponent`, rounded up; `None` if that does not fit.
fn shift(digits: &[u8], exponent: i64) -> Option<i128> {
    let below_one = usize::try_from(-exponent).unwrap_or(0).min(digits.len());
    let (dropped, kept) = digits.split_at(below_one);
    let whole = kept.iter().rev().try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((*digit).into()))?;
    if whole != 0 && exponent > 0 {
        return whole.checked_mul(10_i128.checked_pow(exponent.try_into().ok()?)?);
    }
    whole.checked_add(dropped.iter().any(|digit| *digit != 0).into())
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return f.write_str("0");
        }
        let units = self.nanos / NANOS_PER_UNIT;
        if self.format == QuantityFormat::Binary && self.nanos % NANOS_PER_UNIT == 0 && units.abs() >= 1024 {
            let (number, suffix) = reduce(units, 1024, BINARY_SUFFIXES);
            return write!(f, "{number}{suffix}");
        }
        if self.format == QuantityFormat::Exponent {
            return match reduce(self.nanos, 1000, (-NANO_DIGITS..).step_by(3)) {
                (number, 0) => write!(f, "{number}"),
                (number, exponent) => write!(f, "{number}e{exponent}"),
            };
        }
        let (number, suffix) = reduce(self.nanos, 1000, DECIMAL_SUFFIXES);
        write!(f, "{number}{suffix}")
    }
}

/// Expresses a non-zero `number` of the first of `units` in the largest unit that keeps it whole.
fn reduce<U: Default>(mut number: i128, step: i128, units: impl IntoIterator<Item = U>) -> (i128, U) {
    let mut units = units.into_iter();
    let mut unit = units.next().unwrap_or_default();
    while number % step == 0
        && let Some(larger) = units.next()
    {
        (number, unit) = (number / step, larger);
    }
    (number, unit)
}
