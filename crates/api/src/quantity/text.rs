//! Reads and writes quantities as Kubernetes does.

use std::{fmt, str::FromStr};

use super::{NANOS_PER_UNIT, Quantity, QuantityFormat};

/// Each suffix is a thousand times the one before, starting from a billionth.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each is 1024 times the one before, starting from one.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO_DIGITS: i64 = 9;
/// Kubernetes caps amounts with a binary suffix here.
const MAX_BINARY_NANOS: i128 = i64::MAX as i128 * NANOS_PER_UNIT;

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
    let mut product = Vec::new();
    let mut carry = 0;
    for digit in number.rev() {
        carry += u128::from(digit - b'0') * factor;
        product.push((carry % 10) as u8);
        carry /= 10;
    }
    while carry > 0 {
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
    for larger in units {
        if number % step != 0 {
            break;
        }
        (number, unit) = (number / step, larger);
    }
    (number, unit)
}
