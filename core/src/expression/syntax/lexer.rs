//! Splits an expression into tokens.

use super::{Excess, Fault};
use crate::limits::EXPRESSION_TOKENS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'s> {
    Number(f64),
    /// A name, a keyword or an operator.
    Word(&'s str),
    /// A line break outside round and square brackets, or a semicolon.
    Break,
    End,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    "**", "//", "<=", ">=", "==", "!=", "+=", "-=", "*=", "/=", "+", "-", "*", "/", "%", "<", ">", "=", "(",
    ")", "[", "]", "{", "}", ",", ":",
];

pub(in crate::expression) fn is_name(word: &str) -> bool {
    const KEYWORDS: &[&str] = &["if", "else", "for", "in", "and", "or", "not"];
    word.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && word.chars().all(continues_name)
        && !KEYWORDS.contains(&word)
}

fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The tokens, each with the byte at which it starts. The last is `End`.
pub(super) fn tokens(source: &str) -> Result<Vec<(usize, Token<'_>)>, Fault> {
    let mut tokens = Vec::new();
    let (mut at, mut brackets) = (0, 0usize);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let run = |keep: fn(char) -> bool| rest.find(|c| !keep(c)).unwrap_or(rest.len());
        let fault = |message: String| Fault { at, message };
        let (len, token) = match first {
            '#' => (run(|c| c != '\n'), None),
            ';' => (1, Some(Token::Break)),
            '\n' if brackets == 0 => (1, Some(Token::Break)),
            _ if first.is_whitespace() => (first.len_utf8(), None),
            '0'..='9' | '.' => {
                let text = &rest[..number_len(rest)];
                let number = text.parse().map_err(|_| fault(format!("`{text}` is not a number")))?;
                (text.len(), Some(Token::Number(number)))
            }
            _ if continues_name(first) => {
                (run(continues_name), Some(Token::Word(&rest[..run(continues_name)])))
            }
            _ => {
                let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                let symbol = *symbol.ok_or_else(|| fault(format!("`{first}` has no meaning here")))?;
                match symbol {
                    "(" | "[" => brackets += 1,
                    ")" | "]" => brackets = brackets.saturating_sub(1),
                    _ => {}
                }
                (symbol.len(), Some(Token::Word(symbol)))
            }
        };
        tokens.extend(token.map(|token| (at, token)));
        if tokens.len() > EXPRESSION_TOKENS {
            return Err(fault(Excess::Size.message()));
        }
        at += len;
    }
    tokens.push((source.trim_end().len(), Token::End));
    Ok(tokens)
}

fn number_len(text: &str) -> usize {
    let in_number = |&(at, c): &(usize, char)| {
        continues_name(c) || c == '.' || matches!(c, '+' | '-') && text[..at].ends_with(['e', 'E'])
    };
    text.char_indices().find(|entry| !in_number(entry)).map_or(text.len(), |(at, _)| at)
}
