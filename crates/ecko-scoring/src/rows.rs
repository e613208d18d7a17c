//! Runs the rows of a suite side by side.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use ecko_ai::{Keys, Via};
use ecko_eval::{Error, Result, Value, Vm};
use ecko_events::text;
use ecko_stdlib::ai::check_settings;
use ecko_stdlib::evals::Shown;
use parking_lot::Mutex;

use crate::outcome::{Row, Sample};
use crate::progress::Progress;
use crate::suite::{Checked, read_scores};
use crate::watcher::{Budget, Scope};

/// Rows at once, if requests have no limit.
const MOST_AT_ONCE: usize = 256;
const LONGEST_TEXT: usize = 4000;

struct Job {
    suite: Checked,
    repeats: usize,
    budget: Arc<Budget>,
    keys: Keys,
    next: AtomicUsize,
    done: Mutex<(Vec<Option<Sample>>, Progress)>,
}

pub(crate) fn run(
    vm: &mut Vm,
    suite: Checked,
    repeats: usize,
    budget: &Arc<Budget>,
    keeps_details: bool,
) -> Result<Vec<Row>> {
    let settings = check_settings(&vm.runtime().state()).map_err(Error::bug)?;
    let keys = settings.keys(&settings.route(Via::default(), false).map_err(Error::bug)?);
    let all = suite.ids.len().saturating_mul(repeats);
    vm.runtime().reserve(all.saturating_mul(size_of::<Sample>()))?;
    let done = (
        std::iter::repeat_with(|| None).take(all).collect(),
        Progress::new(&suite.declared.name, all),
    );
    let job = Arc::new(Job {
        suite,
        repeats,
        budget: budget.clone(),
        keys,
        next: 0.into(),
        done: Mutex::new(done),
    });

    // No more rows are begun than can have a request in flight, so a limit or Ctrl-C acts at once.
    let (own, workers) = (job.clone(), settings.concurrency.unwrap_or(MOST_AT_ONCE).min(all));
    let worked = vm.parallel(workers, move |vm, _| own.work(vm, all).map(|()| Value::Null));
    let (samples, progress) = &mut *job.done.lock();
    progress.erase();
    worked?;

    let not_run =
        || Sample { unanswered: budget.why_stopped().map(str::to_owned), ..Sample::default() };
    let mut samples = samples.drain(..).map(|sample| sample.unwrap_or_else(not_run));
    let row = |(index, (id, row)): (usize, (&String, &Value))| Row {
        id: id.clone(),
        label: job.label(index),
        input: if keeps_details { job.brief(&row.inspect()) } else { String::new() },
        samples: samples.by_ref().take(repeats).collect(),
    };
    Ok(job.suite.ids.iter().zip(job.suite.declared.rows.iter()).enumerate().map(row).collect())
}

impl Job {
    fn label(&self, row: usize) -> String {
        match self.suite.declared.id {
            Some(_) => self.suite.ids[row].clone(),
            None => format!("#{}", row + 1),
        }
    }

    fn brief(&self, whole: &str) -> String {
        text::cut(&self.keys.redact(whole), LONGEST_TEXT).into_owned()
    }

    fn work(self: &Arc<Job>, vm: &mut Vm, all: usize) -> Result<()> {
        loop {
            let (index, job) = (self.next.fetch_add(1, Ordering::Relaxed), self.clone());
            if index >= all || self.budget.why_stopped().is_some() {
                return Ok(());
            }
            // Each gets a snapshot of its own, so that no row sees what another left behind.
            vm.parallel(1, move |vm, _| job.sample(vm, index).map(|()| Value::Null))
                .inspect_err(|error| _ = self.budget.stop(error.message()))?;
        }
    }

    fn sample(&self, vm: &mut Vm, index: usize) -> Result<()> {
        let (suite, row) = (&self.suite.declared, index / self.repeats);
        let name = serde_json::json!([suite.name, self.suite.ids[row], index % self.repeats]);
        let (scope, shown) = (Scope::new(name.to_string()), Arc::new(Shown::default()));
        vm.set_context(Some(scope.clone()));
        vm.set_context(Some(shown.clone()));
        let began = Instant::now();
        let result =
            vm.call(&suite.score, [suite.rows[row].clone()]).and_then(|it| vm.wait_for(it));

        let mut sample = std::mem::take(&mut *scope.sample.lock());
        sample.seconds += began.elapsed().as_secs_f64();
        sample.shown = shown.0.lock().iter().map(|text| self.brief(text)).collect();
        match result {
            Err(error) if error.stop().is_some() => return Err(error),
            _ if sample.unanswered.is_some() => {}
            // The run's own budget says nothing about the row, unlike that of an `llm.track` in it.
            Err(error)
                if error.genuine_kind() == Some("budget") && error.field("limit").is_none() =>
            {
                sample.unanswered = Some(self.budget.stop(error.message()).to_owned());
            }
            Err(error) => {
                let place =
                    error.location().map(|at| format!(" (at {}:{})", at.source.name(), at.line()));
                sample.error = Some(self.brief(&error.message()) + &place.unwrap_or_default());
            }
            Ok(value) => {
                sample.scores = read_scores(&value).map_err(|problem| {
                    Error::bug(format!("row {} of '{}': {problem}", self.label(row), suite.name))
                        .hint("after mending it, --resume uses the replies so far")
                })?;
            }
        }
        let paid = self.budget.paid.lock().totals;
        let (samples, progress) = &mut *self.done.lock();
        progress.add(&sample, paid);
        samples[index] = Some(sample);
        Ok(())
    }
}
