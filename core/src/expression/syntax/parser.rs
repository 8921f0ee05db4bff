//! Reads text into a tree. Names and shapes are left to the checker.

use super::lexer::{self, Token};
use super::operators::Precedence;
use super::{Action, Excess, Expr, Fault, Infix, Node, Prefix, Program, Stmt, Subscript};
use crate::limits;

type Parsed<T> = Result<T, Fault>;

const UPDATES: [(&str, Infix); 4] =
    [("+=", Infix::Add), ("-=", Infix::Subtract), ("*=", Infix::Multiply), ("/=", Infix::Divide)];

pub(super) fn program(source: &str) -> Parsed<Program> {
    let mut parser = Parser { tokens: lexer::tokens(source)?, next: 0, nesting: 0 };
    let body = parser.statements()?;
    let result = (parser.peek() != Token::End).then(|| parser.expression()).transpose()?;
    parser.skip_breaks();
    match parser.peek() {
        Token::End => Ok(Program { body, result }),
        _ => Err(parser.expected("nothing after the result")),
    }
}

struct Parser<'s> {
    /// Each token with the byte at which it starts.
    tokens: Vec<(usize, Token<'s>)>,
    next: usize,
    nesting: usize,
}

impl<'s> Parser<'s> {
    fn statements(&mut self) -> Parsed<Vec<Stmt>> {
        let mut statements = Vec::new();
        loop {
            self.skip_breaks();
            statements.push(Stmt::new(match self.peek() {
                Token::Word("if") => self.branch()?,
                Token::Word("for") => self.repeat()?,
                Token::Word("print") => self.print()?,
                _ if self.at_assignment() => self.assignment()?,
                _ => return Ok(statements),
            }));
            let after_block = self.tokens[self.next - 1].1 == Token::Word("}");
            if !after_block && !matches!(self.peek(), Token::Break | Token::End | Token::Word("}")) {
                return Err(self.expected("the end of the line"));
            }
        }
    }

    fn at_assignment(&self) -> bool {
        let words = self.tokens[self.next..].iter().map(|(_, token)| token);
        let mut line = words.take_while(|token| !matches!(token, Token::Break | Token::Word("}")));
        line.any(|token| matches!(token, Token::Word("=" | "+=" | "-=" | "*=" | "/=")))
    }

    fn block(&mut self) -> Parsed<Vec<Stmt>> {
        self.expect("{")?;
        let statements = self.nested(Self::statements)?;
        if self.eat("}") { Ok(statements) } else { Err(self.expected("a statement or `}`")) }
    }

    fn branch(&mut self) -> Parsed<Action> {
        let mut arms = Vec::new();
        loop {
            self.expect("if")?;
            arms.push((self.expression()?, self.block()?));
            let end = self.next;
            self.skip_breaks();
            if !self.eat("else") {
                self.next = end;
                return Ok(Action::If(arms, Vec::new()));
            }
            if self.peek() != Token::Word("if") {
                return Ok(Action::If(arms, self.block()?));
            }
        }
    }

    fn repeat(&mut self) -> Parsed<Action> {
        self.expect("for")?;
        let counter = self.variable()?;
        ["in", "range", "("].into_iter().try_for_each(|word| self.expect(word))?;
        Ok(Action::For { counter, range: self.items_until(")")?, body: self.block()? })
    }

    fn print(&mut self) -> Parsed<Action> {
        ["print", "("].into_iter().try_for_each(|word| self.expect(word))?;
        let call = Expr::call("print", self.items_until(")")?);
        self.located(call).map(Action::Print)
    }

    fn assignment(&mut self) -> Parsed<Action> {
        let variable = self.variable()?;
        let target = self.subscripts(variable)?;
        let operator = UPDATES.into_iter().find(|(symbol, _)| self.eat(symbol)).map(|(_, operator)| operator);
        if operator.is_none() {
            self.expect("=")?;
        }
        Ok(Action::Assign { target, operator, value: self.expression()? })
    }

    fn expression(&mut self) -> Parsed<Expr> {
        let (mut value, mut pairs) = (self.operators(Precedence::Cases)?, Vec::new());
        while self.eat("if") {
            let condition = self.operators(Precedence::Cases)?;
            self.expect("else")?;
            pairs.push((condition, std::mem::replace(&mut value, self.operators(Precedence::Cases)?)));
        }
        self.located(Expr::cases(pairs, value))
    }

    /// Expressions with commas between them, and the closing bracket.
    fn items_until(&mut self, close: &str) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.expression()?);
            if !self.eat(",") && self.peek() != Token::Word(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// An expression whose operators bind tighter than `floor`.
    fn operators(&mut self, floor: Precedence) -> Parsed<Expr> {
        let mut left = self.nested(Self::prefixed)?;
        let mut compared = false;
        while let Token::Word(word) = self.peek()
            && let Some(operator) = Infix::from_symbol(word).filter(|operator| operator.precedence() > floor)
        {
            self.advance();
            if std::mem::replace(&mut compared, operator.precedence() == Precedence::Comparison) && compared {
                return Err(self.fault("comparisons cannot be chained; join them with `and`".into()));
            }
            let right_floor = if operator == Infix::Power { Precedence::Sign } else { operator.precedence() };
            let right = self.nested(|parser| parser.operators(right_floor))?;
            left = self.located(left.infix(operator, right))?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Parsed<Expr> {
        for (word, operator) in [("-", Prefix::Negate), ("not", Prefix::Not)] {
            if self.eat(word) {
                let operand = self.operators(operator.precedence())?;
                return self.located(operand.prefix(operator));
            }
        }
        if self.eat("+") {
            return self.operators(Precedence::Sign);
        }
        let atom = self.atom()?;
        self.subscripts(atom)
    }

    fn subscripts(&mut self, mut whole: Expr) -> Parsed<Expr> {
        while self.eat("[") {
            let subscript = match self.expression_unless(":")? {
                Some(index) if self.peek() != Token::Word(":") => Subscript::Index(index),
                start => {
                    self.expect(":")?;
                    Subscript::Slice(start, self.expression_unless("]")?)
                }
            };
            self.expect("]")?;
            whole = self.located(whole.subscript(subscript))?;
        }
        Ok(whole)
    }

    fn expression_unless(&mut self, word: &str) -> Parsed<Option<Expr>> {
        if self.peek() == Token::Word(word) { Ok(None) } else { self.expression().map(Some) }
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let atom = if let Token::Number(number) = self.peek() {
            self.advance();
            Expr::number(number)
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner)?
        } else if self.eat("[") {
            Expr::list(self.items_until("]")?)
        } else {
            let name = self.name()?;
            if self.eat("(") { Expr::call(name, self.items_until(")")?) } else { Expr::name(name) }
        };
        self.located(atom)
    }

    fn variable(&mut self) -> Parsed<Expr> {
        let name = self.name()?;
        self.located(Expr::name(name))
    }

    fn name(&mut self) -> Parsed<&'s str> {
        match self.peek() {
            Token::Word(word) if lexer::is_name(word) => {
                self.advance();
                Ok(word)
            }
            _ => Err(self.expected("a name or a number")),
        }
    }

    /// Notes that an expression ends with the token just read, so that the checker's errors can quote its line.
    fn located(&self, mut expr: Expr) -> Parsed<Expr> {
        if let Node::Excess(excess) = expr.node() {
            return Err(self.fault(excess.message()));
        }
        expr.end = self.last_read();
        Ok(expr)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == limits::EXPRESSION_DEPTH {
            return Err(self.fault(Excess::Depth.message()));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    fn peek(&self) -> Token<'s> {
        self.tokens[self.next].1
    }

    fn advance(&mut self) {
        self.next = (self.next + 1).min(self.tokens.len() - 1);
    }

    fn skip_breaks(&mut self) {
        while self.peek() == Token::Break {
            self.advance();
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == Token::Word(word);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    fn expected(&self, what: &str) -> Fault {
        let found = match self.peek() {
            Token::Number(number) => format!("`{number}`"),
            Token::Word(word) => format!("`{word}`"),
            Token::Break | Token::End => "the end of the line".into(),
        };
        Fault { at: self.tokens[self.next].0, message: format!("expected {what} but found {found}") }
    }

    fn last_read(&self) -> usize {
        self.tokens[self.next.saturating_sub(1)].0
    }

    /// A fault in what was just read.
    fn fault(&self, message: String) -> Fault {
        Fault { at: self.last_read(), message }
    }
}
