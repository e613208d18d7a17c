//! What is noted about one call, for the trace.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use ecko_ai::{Reply, TraceLine};
use ecko_eval::{Result, Vm};

use super::gate::Gate;

#[derive(Default)]
struct LinesWritten(AtomicU64);

/// The course of one call.
#[derive(Default)]
pub(super) struct Log {
    /// The text of the latest reply.
    pub response: Option<String>,
    pub retries: u32,
    pub cached: bool,
    tokens_in: Option<u64>,
    tokens_out: Option<u64>,
}

impl Log {
    pub fn note(&mut self, reply: &Reply) {
        let add = |total: Option<u64>, more: Option<u64>| {
            total.into_iter().chain(more).reduce(u64::saturating_add)
        };
        self.tokens_in = add(self.tokens_in, reply.tokens_in);
        self.tokens_out = add(self.tokens_out, reply.tokens_out);
        self.response = Some(reply.text.clone());
    }
}

impl Gate {
    /// Runs `call`, and adds a line to the trace however it ends.
    pub fn traced<T>(
        &self,
        vm: &mut Vm,
        prompt: &str,
        call: impl FnOnce(&mut Vm, &mut Log) -> Result<T>,
    ) -> Result<T> {
        let mut log = Log::default();
        let Some(trace) = &self.settings.trace else { return call(vm, &mut log) };
        let (site, began) = (vm.call_site(), Instant::now());
        let result = call(vm, &mut log);
        let line = TraceLine {
            id: vm.runtime().state::<LinesWritten>().0.fetch_add(1, Ordering::Relaxed) + 1,
            file: site.as_ref().map(|site| site.source.name().to_owned()),
            line: site.as_ref().map(|site| site.line()),
            col: site.as_ref().map(|site| site.column()),
            provider: self.route.service.name,
            model: self.route.model.clone(),
            mock: self.is_mock(),
            cached: log.cached,
            prompt: self.keys.redact(prompt),
            response: log.response.map(|text| self.keys.redact(&text)),
            error: result.as_ref().err().map(|error| self.keys.redact(&error.message())),
            latency_ms: began.elapsed().as_millis(),
            retries: log.retries,
            tokens_in: log.tokens_in,
            tokens_out: log.tokens_out,
            ..TraceLine::default()
        };
        trace.write(vm, line);
        result
    }
}
