//! What is noted of each call, for the trace and for `llm.track`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use ecko_ai::{Message, ToolCall, TraceLine};
use ecko_eval::{Result, Vm};
use serde_json::{Value as Json, json};

use super::exchange::Exchange;
use super::gate::Gate;
use super::transcript::with_calls;

#[derive(Default)]
struct LinesWritten(AtomicU64);

impl Gate {
    /// Runs `call`, and notes its course however it ends.
    pub fn traced<T>(
        &self,
        vm: &mut Vm,
        exchange: &mut Exchange,
        call: impl FnOnce(&mut Vm, &mut Exchange) -> Result<T>,
    ) -> Result<T> {
        let began =
            self.settings.trace.as_ref().map(|trace| (trace, vm.call_site(), Instant::now()));
        let result = call(vm, exchange);
        self.tracked.transcribe(vm, exchange);
        let Some((trace, site, began)) = began else { return result };
        let Exchange { request, carried, response, retries, is_cached, tally, .. } = &*exchange;
        let usage = tally.0.unwrap_or_default();
        let results = with_calls(&request.follow_ups[*carried..]);
        let line = TraceLine {
            id: vm.runtime().program().state::<LinesWritten>().0.fetch_add(1, Ordering::Relaxed)
                + 1,
            file: site.as_ref().map(|site| site.source.name().to_owned()),
            line: site.as_ref().map(|site| site.line()),
            col: site.as_ref().map(|site| site.column()),
            provider: self.route.service.name,
            model: self.route.model.clone(),
            mock: self.is_mock(),
            cached: *is_cached,
            prompt: self.keys.redact(&request.prompt),
            files: request.files.iter().map(|file| file.hash().to_owned()).collect(),
            tool_calls: results
                .filter_map(|(result, call)| Some(self.show(call?, result)))
                .collect(),
            response: response.as_ref().map(|text| self.keys.redact(text)),
            error: result.as_ref().err().map(|error| self.keys.redact(&error.message())),
            latency_ms: began.elapsed().as_millis(),
            retries: *retries,
            tokens_in: usage.tokens_in,
            tokens_out: usage.tokens_out,
            cost_usd: usage.cost,
            ..TraceLine::default()
        };
        trace.write(vm, line);
        result
    }

    fn show(&self, call: &ToolCall, result: &Message) -> Json {
        let arguments = self.keys.redact(&call.arguments);
        json!({
            "name": call.name,
            "args": serde_json::from_str(&arguments).unwrap_or(Json::String(arguments)),
            "content": self.keys.redact(&result.content),
            "is_error": result.is_error,
        })
    }
}
