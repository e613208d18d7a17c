//! The `ai` expression and its clauses.

use super::declaration::annotation;
use super::expression::binary;
use super::input::{Input, Read};
use crate::Diagnostic;
use crate::ast::{Ai, AiClause, ExprKind, Literal};
use crate::token::Kind;

const MAX_VOTES: i64 = 25;

pub(super) fn ai(input: &mut Input) -> ExprKind {
    input.advance();
    input.nested(|input| {
        let output = input.eat(Kind::BracketOpen).then(|| {
            let output = annotation(input);
            input.close("`]`");
            output
        });
        if input.kind() == Kind::Number
            && matches!(input.ahead(1), Kind::String | Kind::TextOpen | Kind::Name)
        {
            let count = input.take();
            let hint = format!("write `votes {}` after the prompt", input.state().text(count));
            input.state().deprecated(count.span, "a vote count before the prompt", hint);
        }
        let prompt = binary(input);
        let mut clauses: Vec<AiClause> = Vec::new();
        loop {
            let keyword = input.token().span;
            let Some(clause) = clause(input) else { break };
            match clauses.iter().find_map(|earlier| conflict(earlier, &clause)) {
                Some(error) => input.state().report(keyword, error),
                None => clauses.push(clause),
            }
        }
        ExprKind::Ai(Box::new(Ai { output, prompt, clauses }))
    })
}

fn clause(input: &mut Input) -> Option<AiClause> {
    if input.eat(Kind::Arrow) {
        if input.word() != "stream" {
            input.expected_with_hint(
                "`stream`",
                "the type of the answer goes first: `ai[Type] \"...\"`",
            );
        }
        input.eat(Kind::Name);
        return Some(AiClause::Stream);
    }
    let with_operand = match input.word() {
        "votes" => return Some(votes(input)),
        "using" => AiClause::Using,
        "with" => AiClause::With,
        "via" => AiClause::Via,
        "on" => AiClause::On,
        _ => return None,
    };
    input.advance();
    Some(with_operand(binary(input)))
}

fn votes(input: &mut Input) -> AiClause {
    input.advance();
    let count = input.token();
    if count.kind == Kind::Number
        && let Literal::Int(votes @ 1..=MAX_VOTES) = input.state().literal(count)
    {
        input.advance();
        return AiClause::Votes(votes as u32);
    }
    input.expected(&format!("a count of votes, written as a number from 1 to {MAX_VOTES}"));
    AiClause::Votes(1)
}

fn conflict(earlier: &AiClause, later: &AiClause) -> Option<Diagnostic> {
    let (first, second) = (earlier.keyword(), later.keyword());
    if first == second {
        return Some(Diagnostic::error(format!("`{first}` is given twice")));
    }
    // Each sample of a vote would run the tools again, or give a stream of its own.
    let excludes = |one: &AiClause, other: &AiClause| {
        matches!((one, other), (AiClause::Votes(_), AiClause::Using(_) | AiClause::Stream))
    };
    (excludes(earlier, later) || excludes(later, earlier)).then(|| {
        Diagnostic::error(format!("`{second}` cannot be combined with `{first}`"))
            .hint("`votes` goes with every clause but `using` and `-> stream`")
    })
}
