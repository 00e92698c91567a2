//! Lua patterns. C Lua's matcher cannot be interrupted and can take exponential time; this one checks the budget.

use std::ops::Range;

use mlua::Lua;

use super::budget;

const MAX_LENGTH: usize = 1 << 16;
const MAX_CAPTURES: usize = 32;
/// Each repeated item takes a level of recursion.
const MAX_DEPTH: usize = 200;
const STEPS_BETWEEN_CHECKS: usize = 4096;

pub(super) struct Pattern {
    anchored: bool,
    items: Vec<Item>,
    captures: usize,
}

enum Item {
    Bytes { set: ByteSet, min: usize, max: usize, lazy: bool },
    Open(usize),
    Close(usize),
    Position(usize),
    Balanced(u8, u8),
    SameAs(usize),
    End,
}

#[derive(Clone)]
pub(super) enum Capture {
    Text(Range<usize>),
    Position(usize),
}

pub(super) struct Match {
    pub(super) whole: Range<usize>,
    pub(super) captures: Vec<Capture>,
}

impl Pattern {
    pub(super) fn parse(text: &[u8]) -> mlua::Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(malformed("too long"));
        }
        let mut rest = text.strip_prefix(b"^").unwrap_or(text);
        let mut pattern = Self { anchored: rest.len() < text.len(), items: Vec::new(), captures: 0 };
        let mut open = Vec::new();
        while !rest.is_empty() {
            let item;
            (item, rest) = match rest {
                [b'(', b')', rest @ ..] => (Item::Position(pattern.new_capture()?), rest),
                [b'(', rest @ ..] => {
                    let capture = pattern.new_capture()?;
                    open.push(capture);
                    (Item::Open(capture), rest)
                }
                [b')', rest @ ..] => (Item::Close(open.pop().ok_or_else(|| malformed("')' without '('"))?), rest),
                [b'$'] => (Item::End, &[][..]),
                [b'%', b'b', left, right, rest @ ..] => (Item::Balanced(*left, *right), rest),
                [b'%', b'b', ..] => return Err(malformed("'%b' needs two characters")),
                [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                    let capture = usize::from(digit - b'0').checked_sub(1);
                    let closed = capture.filter(|capture| *capture < pattern.captures && !open.contains(capture));
                    (Item::SameAs(closed.ok_or_else(|| malformed("invalid capture index"))?), rest)
                }
                _ => repeated_bytes(rest)?,
            };
            pattern.items.push(item);
        }
        if open.is_empty() { Ok(pattern) } else { Err(malformed("unfinished capture")) }
    }

    fn new_capture(&mut self) -> mlua::Result<usize> {
        if self.captures == MAX_CAPTURES {
            return Err(malformed("too many captures"));
        }
        self.captures += 1;
        Ok(self.captures - 1)
    }

    /// The first match that starts at or after `from`.
    pub(super) fn find(&self, subject: &[u8], from: usize, lua: &Lua) -> mlua::Result<Option<Match>> {
        let mut search = Search { subject, captures: vec![Capture::Position(0); self.captures], steps: 0, lua };
        let last = if self.anchored { from.min(subject.len()) } else { subject.len() };
        for start in from..=last {
            if let Some(end) = search.matches(&self.items, start, 0)? {
                return Ok(Some(Match { whole: start..end, captures: search.captures }));
            }
        }
        Ok(None)
    }
}

/// The first place at or after `from` where `needle` stands as it is.
pub(super) fn find_plain(subject: &[u8], needle: &[u8], from: usize, lua: &Lua) -> mlua::Result<Option<Match>> {
    let mut search = Search { subject, captures: Vec::new(), steps: 0, lua };
    for start in from..=subject.len() {
        if let Some(end) = search.literal(needle, start)? {
            return Ok(Some(Match { whole: start..end, captures: Vec::new() }));
        }
    }
    Ok(None)
}

struct Search<'a> {
    subject: &'a [u8],
    captures: Vec<Capture>,
    steps: usize,
    lua: &'a Lua,
}

impl<'a> Search<'a> {
    /// Where `items` end if they match at `at`.
    fn matches(&mut self, mut items: &[Item], mut at: usize, depth: usize) -> mlua::Result<Option<usize>> {
        if depth > MAX_DEPTH {
            return Err(malformed("too complex"));
        }
        while let Some((item, later)) = items.split_first() {
            self.spend(1)?;
            let next = match *item {
                Item::Bytes { set, min, max, lazy } => {
                    let most = self.rest(at).iter().take(max).take_while(|byte| set.has(**byte)).count();
                    self.spend(most)?;
                    if most > min {
                        return self.backtrack(later, at + min..at + most + 1, lazy, depth);
                    }
                    (most == min).then_some(at + min)
                }
                Item::Open(capture) => self.capture(capture, at, |_| Capture::Text(at..at)),
                Item::Close(capture) => self.capture(capture, at, |start| Capture::Text(start..at)),
                Item::Position(capture) => self.capture(capture, at, |_| Capture::Position(at)),
                Item::Balanced(left, right) => self.balanced(left, right, at)?,
                Item::SameAs(capture) => match self.captures.get(capture).cloned() {
                    Some(Capture::Text(text)) => self.literal(self.subject.get(text).unwrap_or_default(), at)?,
                    _ => None,
                },
                Item::End => (at == self.subject.len()).then_some(at),
            };
            let Some(next) = next else { return Ok(None) };
            (items, at) = (later, next);
        }
        Ok(Some(at))
    }

    fn backtrack(
        &mut self,
        later: &[Item],
        mut at: Range<usize>,
        lazy: bool,
        depth: usize,
    ) -> mlua::Result<Option<usize>> {
        while let Some(at) = if lazy { at.next() } else { at.next_back() } {
            if let Some(end) = self.matches(later, at, depth + 1)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    /// Replaces a capture with what `update` makes of its start.
    fn capture(&mut self, index: usize, at: usize, update: impl Fn(usize) -> Capture) -> Option<usize> {
        let capture = self.captures.get_mut(index)?;
        let (Capture::Text(Range { start, .. }) | Capture::Position(start)) = *capture;
        *capture = update(start);
        Some(at)
    }

    fn balanced(&mut self, left: u8, right: u8, at: usize) -> mlua::Result<Option<usize>> {
        let Some(inside) = self.rest(at).strip_prefix(&[left]) else { return Ok(None) };
        let mut unclosed = 1_usize;
        for (offset, &byte) in inside.iter().enumerate() {
            self.spend(1)?;
            if byte == right {
                unclosed -= 1;
            } else if byte == left {
                unclosed += 1;
            }
            if unclosed == 0 {
                return Ok(Some(at + offset + 2));
            }
        }
        Ok(None)
    }

    fn literal(&mut self, text: &[u8], at: usize) -> mlua::Result<Option<usize>> {
        self.spend(text.len() + 1)?;
        Ok(self.rest(at).starts_with(text).then_some(at + text.len()))
    }

    fn rest(&self, at: usize) -> &'a [u8] {
        self.subject.get(at..).unwrap_or_default()
    }

    fn spend(&mut self, steps: usize) -> mlua::Result<()> {
        self.steps += steps;
        if self.steps >= STEPS_BETWEEN_CHECKS {
            self.steps = 0;
            budget::check(self.lua)?;
        }
        Ok(())
    }
}

/// Reads one character class and the repetition mark after it.
fn repeated_bytes(text: &[u8]) -> mlua::Result<(Item, &[u8])> {
    let (set, rest) = match text {
        [b'.', rest @ ..] => (ByteSet::default().inverse(), rest),
        [b'%', class, rest @ ..] => (ByteSet::class(*class), rest),
        [b'[', b'^', rest @ ..] => bracketed(rest).map(|(set, rest)| (set.inverse(), rest))?,
        [b'[', rest @ ..] => bracketed(rest)?,
        [b'%'] | [] => return Err(malformed("ends with '%'")),
        [byte, rest @ ..] => (ByteSet::of([*byte]), rest),
    };
    let (min, max, lazy, rest) = match rest {
        [b'*', rest @ ..] => (0, usize::MAX, false, rest),
        [b'+', rest @ ..] => (1, usize::MAX, false, rest),
        [b'-', rest @ ..] => (0, usize::MAX, true, rest),
        [b'?', rest @ ..] => (0, 1, false, rest),
        _ => (1, 1, false, rest),
    };
    Ok((Item::Bytes { set, min, max, lazy }, rest))
}

/// Reads the inside of `[...]`, where a `]` in first place is a member.
fn bracketed(text: &[u8]) -> mlua::Result<(ByteSet, &[u8])> {
    let (mut set, mut rest) = (ByteSet::default(), text);
    loop {
        let members;
        (members, rest) = match rest {
            [] => return Err(malformed("missing ']'")),
            [b']', after @ ..] if rest.len() < text.len() => return Ok((set, after)),
            [b'%', class, rest @ ..] => (ByteSet::class(*class), rest),
            [low, b'-', high, rest @ ..] if *high != b']' => (ByteSet::of(*low..=*high), rest),
            [byte, rest @ ..] => (ByteSet::of([*byte]), rest),
        };
        set = set.union(members);
    }
}

/// One bit for each byte value.
#[derive(Clone, Copy, Default)]
struct ByteSet {
    low: u128,
    high: u128,
}

impl ByteSet {
    fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let single = |byte: u8| match byte.checked_sub(128) {
            None => Self { low: 1 << byte, high: 0 },
            Some(bit) => Self { low: 0, high: 1 << bit },
        };
        bytes.into_iter().map(single).fold(Self::default(), Self::union)
    }

    /// What `%` followed by `letter` stands for.
    fn class(letter: u8) -> Self {
        let belongs: fn(&u8) -> bool = match letter.to_ascii_lowercase() {
            b'a' => u8::is_ascii_alphabetic,
            b'c' => u8::is_ascii_control,
            b'd' => u8::is_ascii_digit,
            b'l' => u8::is_ascii_lowercase,
            b'p' => u8::is_ascii_punctuation,
            b's' => |byte| b" \t\n\x0b\x0c\r".contains(byte),
            b'u' => u8::is_ascii_uppercase,
            b'w' => u8::is_ascii_alphanumeric,
            b'x' => u8::is_ascii_hexdigit,
            b'z' => |byte| *byte == 0,
            _ => return Self::of([letter]),
        };
        let set = Self::of((0..128).filter(belongs));
        if letter.is_ascii_uppercase() { set.inverse() } else { set }
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low | other.low, high: self.high | other.high }
    }

    fn inverse(self) -> Self {
        Self { low: !self.low, high: !self.high }
    }

    fn has(self, byte: u8) -> bool {
        let half = if byte < 128 { self.low } else { self.high };
        (half >> (byte % 128)) & 1 == 1
    }
}

fn malformed(why: &str) -> mlua::Error {
    mlua::Error::runtime(format!("malformed pattern: {why}"))
}
