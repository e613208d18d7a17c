//! The reports for a terminal, a pull request and a CI server.

use std::io::{self, Write};
use std::time::Duration;

use ecko_events::event::{Case, Declaration, Failure, Kind, Status};
use ecko_events::text::one_line;
use ecko_report::markdown_text as inline;

use super::words::DRY_RUN;
use crate::verdict::{Findings, Judged, Measure};

/// The level of a score, and how it compares.
fn summary(suite: &Judged, score: &Measure) -> String {
    let compared = score.comparison.as_ref().map(|comparison| {
        let (other, before) = (suite.reference(), score.level(comparison.before));
        format!("   {other} {before}   {}", score.change(comparison))
    });
    let line = format!("{}{}  {}", score.estimate(), compared.unwrap_or_default(), score.verdict());
    line.trim_end().to_owned()
}

pub(super) fn pretty(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    for suite in &findings.suites {
        let mut lines = vec![suite.title()];
        let width = suite.scores.iter().map(|score| score.name.chars().count()).max().unwrap_or(0);
        for score in &suite.scores {
            lines.push(format!("  {:width$}  {}", score.name, summary(suite, score)));
            lines.extend(score.remarks().iter().map(|remark| format!("    {remark}")));
        }
        lines.extend(suite.remarks().iter().chain(&suite.problems).map(|it| format!("  {it}")));
        lines.iter().try_for_each(|line| writeln!(out, "{}", one_line(line)))?;
    }
    writeln!(out, "{}", findings.conclusion())
}

pub(super) fn markdown(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## Evals {}", findings.conclusion())?;
    for suite in &findings.suites {
        writeln!(out, "\n### {}\n", inline(&suite.title()))?;
        writeln!(
            out,
            "| Score | Mean (95%) | {} | Change (95%) | Verdict |",
            inline(suite.reference())
        )?;
        writeln!(out, "|---|---|---|---|---|")?;
        for score in &suite.scores {
            let compared =
                score.comparison.as_ref().map(|it| (score.level(it.before), score.change(it)));
            let (before, change) = compared.unwrap_or_default();
            let (name, estimate, verdict) =
                (inline(&score.name), score.estimate(), score.verdict());
            writeln!(out, "| {name} | {estimate} | {before} | {change} | {verdict} |")?;
        }
        writeln!(out)?;
        suite.problems.iter().try_for_each(|problem| writeln!(out, "- **{}**", inline(problem)))?;
        let of_score = |score: &Measure| {
            score
                .remarks()
                .into_iter()
                .map(|it| format!("{}: {it}", score.name))
                .collect::<Vec<_>>()
        };
        let mut remarks = suite.scores.iter().flat_map(of_score).chain(suite.remarks());
        remarks.try_for_each(|remark| writeln!(out, "- {}", inline(&remark)))?;
    }
    Ok(())
}

/// A case for each score, and one for each reason why a suite is not sound.
pub(super) fn junit(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let mut files: Vec<(&str, Vec<Case>)> = Vec::new();
    for suite in &findings.suites {
        let case = |name: &str, status, message: String| Case {
            declared: Declaration {
                kind: Kind::Case,
                name: name.to_owned(),
                ..Declaration::top_level()
            },
            groups: vec![suite.name.clone(), suite.model.clone()],
            status,
            failures: vec![Failure::new(&message)],
            reason: message,
            hooks: Vec::new(),
            notes: Vec::new(),
            output: Vec::new(),
            shows_output: false,
            duration: Duration::ZERO,
        };
        let scores = suite.scores.iter().map(|score| {
            let lines = [summary(suite, score)].into_iter().chain(score.remarks());
            let (status, message) = match () {
                () if findings.mock => (Status::Skipped, DRY_RUN.to_owned()),
                () if !suite.complete => (Status::Skipped, "the run is incomplete".to_owned()),
                () => {
                    let fails = score.is_too_low() || score.is_worse() && !findings.passed;
                    (
                        if fails { Status::Failed } else { Status::Passed },
                        lines.collect::<Vec<_>>().join("\n"),
                    )
                }
            };
            case(&score.name, status, message)
        });
        let problems = suite.problems.iter().map(|it| case("(run)", Status::Failed, it.clone()));
        if files.last().is_none_or(|(file, _)| *file != suite.file) {
            files.push((&suite.file, Vec::new()));
        }
        files.last_mut().expect("one was just added").1.extend(scores.chain(problems));
    }
    ecko_report::write_junit(files, out)
}
