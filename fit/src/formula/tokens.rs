//! Cuts a formula, a tie or a prior into tokens, and hands them to a parser one at a time.

use std::ops::Range;

/// Longer symbols come before those that they start with.
const SYMBOLS: [&str; 19] =
    ["**", "||", "==", "!=", "<=", ">=", "+", "-", "*", "/", "^", ":", "|", "(", ")", ",", "=", "<", ">"];
/// These limits keep a parser's stack and time small.
const MOST_TOKENS: usize = 2000;
const MOST_DEPTH: usize = 50;

/// What was read, or what is wrong with the text.
pub(crate) type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Token<'t> {
    Number(f64),
    /// A word, which may hold dots and end in an index; or anything between backticks.
    Name(&'t str),
    /// Anything between quotes.
    Text(&'t str),
    Symbol(&'static str),
    End,
}

pub(crate) struct Tokens<'t> {
    text: &'t str,
    all: Vec<(Token<'t>, Range<usize>)>,
    next: usize,
    depth: usize,
}

impl<'t> Tokens<'t> {
    pub(crate) fn new(text: &'t str) -> Parsed<Tokens<'t>> {
        let (mut all, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() {
            let ((token, len), start) = (first_token(rest)?, text.len() - rest.len());
            all.push((token, start..start + len));
            rest = rest[len..].trim_start();
        }
        match all.len() > MOST_TOKENS {
            true => Err(format!("it has more than {MOST_TOKENS} names, numbers and symbols")),
            false => Ok(Tokens { text, all, next: 0, depth: 0 }),
        }
    }

    /// The token so many places after the next.
    pub(crate) fn peek(&self, ahead: usize) -> Token<'t> {
        self.all.get(self.next + ahead).map_or(Token::End, |(token, _)| *token)
    }

    pub(crate) fn advance(&mut self) -> Token<'t> {
        let token = self.peek(0);
        self.next += usize::from(token != Token::End);
        token
    }

    /// Takes the next token if it is this symbol or word, and says whether it was.
    pub(crate) fn take(&mut self, wanted: &str) -> bool {
        let is_wanted = self.all.get(self.next).is_some_and(|(_, span)| &self.text[span.clone()] == wanted);
        self.next += usize::from(is_wanted);
        is_wanted
    }

    pub(crate) fn expect(&mut self, wanted: &str) -> Parsed<()> {
        if self.take(wanted) { Ok(()) } else { self.expected(&format!("`{wanted}`")) }
    }

    /// Refuses whatever has not been read.
    pub(crate) fn finish(&self) -> Parsed<()> {
        if self.peek(0) == Token::End { Ok(()) } else { self.expected("an operator or the end") }
    }

    pub(crate) fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(match self.all.get(self.next) {
            Some((_, span)) => format!("expected {what}, not `{}`", &self.text[span.clone()]),
            None => format!("expected {what} at the end"),
        })
    }

    /// Reads a part that may hold parts of its own kind, and gives its text too.
    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<(T, &'t str)> {
        if self.depth == MOST_DEPTH {
            return Err(format!("it is nested more than {MOST_DEPTH} deep"));
        }
        let first = self.next;
        self.depth += 1;
        let part = read(self)?;
        self.depth -= 1;
        Ok((part, &self.text[self.all[first].1.start..self.all[self.next - 1].1.end]))
    }
}

/// The token that a text starts with, and its length.
fn first_token(text: &str) -> Parsed<(Token<'_>, usize)> {
    let first = text.chars().next().unwrap_or_default();
    let run = |from: usize, belongs: fn(char) -> bool| {
        from + text[from..].find(|c| !belongs(c)).unwrap_or(text.len() - from)
    };
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        Ok((Token::Symbol(symbol), symbol.len()))
    } else if "`'\"".contains(first) {
        let inner = text[1..].split_once(first).ok_or_else(|| format!("a {first} is not closed"))?.0;
        Ok((if first == '`' { Token::Name(inner) } else { Token::Text(inner) }, inner.len() + 2))
    } else if first.is_ascii_digit() || first == '.' {
        let mut end = run(0, |c| c.is_alphanumeric() || c == '.' || c == '_');
        if text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
            end = run(end + 1, |c| c.is_ascii_digit());
        }
        match text[..end].parse::<f64>() {
            Ok(number) if number.is_finite() => Ok((Token::Number(number), end)),
            _ => Err(format!("`{}` is no number; put such a name between backticks", &text[..end])),
        }
    } else if first.is_alphabetic() || first == '_' {
        let end = run(0, |c| c.is_alphanumeric() || c == '.' || c == '_');
        let index = text[end..].strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let end = index
            .filter(|(index, _)| index.parse::<usize>().is_ok())
            .map_or(end, |(index, _)| end + index.len() + 2);
        Ok((Token::Name(&text[..end]), end))
    } else {
        Err(format!("`{first}` has no meaning here; put a name that holds it between backticks"))
    }
}
