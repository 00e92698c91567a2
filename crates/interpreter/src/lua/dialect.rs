//! Rewrites a script written for Karmada's gopher-lua into Lua 5.2 that means the same, line for line.
//!
//! gopher-lua is Lua 5.1 with `goto`, so 5.2 is the nearest C Lua. Four differences cannot be fixed by a library:
//! 5.2 rejects unknown escapes in strings, lacks the implicit `arg` table, rounds numbers to 14 digits in `..`, and
//! forgets the order in which keys were added to a table.
//!
//! The last two are routed through the metamethods of the prelude's `__gopher`. Operators need no closing bracket and
//! leave precedence as it was, so no parser is needed.

/// What stands for `..`.
const JOIN: &[u8] = b".. __gopher ..";
/// What stands for the `{` of a table, after one of [`BEFORE_TABLE`]. Elsewhere a `{` may begin a call.
const NEW_TABLE: &[u8] = b" __gopher ^ {";
const BEFORE_TABLE: [&[u8]; 7] = [b"=", b"(", b",", b"{", b"and", b"or", b"return"];
const DECLARE_ARG: &[u8] = b" local arg = { n = select('#', ...), ... };";
const KNOWN_ESCAPES: &[u8] = b"abfnrtv\\\"'\n\r0123456789";

/// If `exact`, joins and tables go through `__gopher`, which halves how deeply an expression can nest and still compile.
pub(super) fn translate(source: &str, exact: bool) -> Vec<u8> {
    let uses_arg = Tokens(source.as_bytes()).any(|token| token == b"arg");
    let mut translated = Vec::with_capacity(source.len());
    let (mut in_signature, mut variadic) = (false, false);
    let mut previous = &b""[..];
    for token in Tokens(source.as_bytes()) {
        match token {
            b".." if exact => translated.extend(JOIN),
            b"{" if exact && BEFORE_TABLE.contains(&previous) => translated.extend(NEW_TABLE),
            [b'"' | b'\'', ..] => drop_unknown_escapes(token, &mut translated),
            _ => translated.extend(token),
        }
        match token {
            b"function" => (in_signature, variadic) = (true, false),
            b"..." => variadic = true,
            b")" if in_signature => {
                in_signature = false;
                if variadic && uses_arg {
                    translated.extend(DECLARE_ARG);
                }
            }
            _ => {}
        }
        if !token.trim_ascii().is_empty() && !token.starts_with(b"--") {
            previous = token;
        }
    }
    translated
}

fn drop_unknown_escapes(string: &[u8], translated: &mut Vec<u8>) {
    let mut bytes = string.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            translated.push(byte);
        } else if let Some(escaped) = bytes.next() {
            if KNOWN_ESCAPES.contains(&escaped) {
                translated.push(byte);
            }
            translated.push(escaped);
        }
    }
}

/// Cuts source into comments, strings, words, runs of dots and single other bytes.
struct Tokens<'a>(&'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0;
        let length = match rest {
            [] => return None,
            [b'-', b'-', comment @ ..] => {
                2 + long_bracket(comment).unwrap_or_else(|| run(comment, |byte| !b"\r\n".contains(&byte)))
            }
            [quote @ (b'"' | b'\''), string @ ..] => 1 + quoted(string, *quote),
            [b'[', ..] => long_bracket(rest).unwrap_or(1),
            [b'.', ..] => run(rest, |byte| byte == b'.'),
            _ => run(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_').max(1),
        };
        let (token, rest) = rest.split_at_checked(length)?;
        self.0 = rest;
        Some(token)
    }
}

fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(**byte)).count()
}

/// The length of `text` up to and including the closing `quote`.
fn quoted(text: &[u8], quote: u8) -> usize {
    let mut escaped = false;
    for (position, &byte) in text.iter().enumerate() {
        if byte == quote && !escaped {
            return position + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

/// The length of the `[==[ ... ]==]` that `text` starts with, if it does.
fn long_bracket(text: &[u8]) -> Option<usize> {
    let level = bracket_level(text, b'[')?;
    let closes_at = |start: &usize| text.get(*start..).and_then(|rest| bracket_level(rest, b']')) == Some(level);
    Some((level + 2..text.len()).find(closes_at).map_or(text.len(), |start| start + level + 2))
}

fn bracket_level(text: &[u8], bracket: u8) -> Option<usize> {
    let inside = text.strip_prefix(&[bracket])?;
    let level = run(inside, |byte| byte == b'=');
    (inside.get(level) == Some(&bracket)).then_some(level)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn translated(source: &str) -> String {
        String::from_utf8(translate(source, true)).unwrap()
    }

    #[test]
    fn strings_comments_and_varargs_keep_their_dots() {
        for source in [r#"f("a..b\"..", 'c..\\', [[..]], [=[]]..]=], ...)"#, "-- it's .. \n--[[\n..]] x", "[[..", "'.."]
        {
            assert_eq!(translated(source), source);
        }
        assert_eq!(translated("t[u[1]]..'\\\\'..b -- '"), "t[u[1]].. __gopher ..'\\\\'.. __gopher ..b -- '");
    }

    #[test]
    fn a_table_that_is_the_argument_of_a_call_is_left_alone() {
        assert_eq!(translated("return{f {}, -- g\n{}}"), "return __gopher ^ {f {}, -- g\n __gopher ^ {}}");
    }

    proptest! {
        #[test]
        fn lines_keep_their_numbers(source in r#"([\[\]="'\\.\n )-]|function|arg){0,40}"#) {
            prop_assert_eq!(translated(&source).matches('\n').count(), source.matches('\n').count());
        }
    }
}
