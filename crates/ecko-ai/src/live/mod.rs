//! Models behind HTTP. Each [protocol](protocols) only translates; the rest is here, once.

mod call;
mod draft;
mod errors;
mod json;
mod protocols;
mod transport;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value as Json;

use self::call::{Call, Needs};
use self::draft::Draft;
use self::protocols::Protocol;
use self::transport::{Endpoint, Transport};
use crate::{Failure, Feature, Listener, Provider, Reason, Reply, Request, Route};

/// What servers have shown that they need, by base URL and model, so that a run finds it out once.
#[derive(Default)]
pub struct Learned(Mutex<HashMap<(String, String), Needs>>);

/// A model behind HTTP.
pub struct Live {
    transport: Transport,
    route: Route,
    protocol: &'static dyn Protocol,
    learned: Arc<Learned>,
}

impl Live {
    /// Speaks to `route`, and hangs up some time after a silence of `read_timeout`. The agent must
    /// not follow redirects or treat a status as an error.
    pub fn new(
        agent: ureq::Agent,
        route: Route,
        read_timeout: Option<Duration>,
        learned: Arc<Learned>,
    ) -> Live {
        let mut endpoint = Endpoint::new(&route.base_url);
        let protocol = protocols::choose(&route, &mut endpoint);
        let mut headers = protocol.headers(route.key.as_deref());
        headers.extend(route.headers.iter().cloned());
        let transport =
            Transport { agent, service: route.service.name, endpoint, headers, read_timeout };
        Live { transport, route, protocol, learned }
    }

    fn ask(&self, call: &Call, listener: &Listener) -> Result<Reply, Failure> {
        let mut post = self.protocol.request(call)?;
        json::merge(&mut post.body, &call.request.options.extra);
        let mut draft = Draft::default();
        let read = self.transport.post(&post, listener, &mut |event| {
            self.protocol.read(&mut draft, event)?;
            if call.request.stream && event.is_streamed {
                // The transport finds out at its next read if nobody is listening.
                let _ = listener(draft.next_piece());
            }
            Ok(())
        });
        match read {
            Err(failure) => Err(draft.fail(failure)),
            Ok(transport::End::Abrupt) if draft.ending.is_none() => {
                Err(draft.fail(self.transport.broken("the stream ended before the reply did")))
            }
            Ok(_) => {
                let turn = self.protocol.close(&mut draft, call);
                draft.finish(call, turn)
            }
        }
    }
}

impl Provider for Live {
    fn chat(&self, request: &Request, listener: &Listener) -> Result<Reply, Failure> {
        let key = (self.route.base_url.clone(), request.model.clone());
        let known = self.learned.0.lock().get(&key).copied().unwrap_or_default();
        let (host, mut needs) = (self.transport.endpoint.host(), known);
        loop {
            let call = Call::new(request, &self.route, &host, self.protocol, needs);
            match self.ask(&call, listener) {
                // Needs only ever grow, so this ends.
                Err(failure) => needs = call.needs_after(&failure).ok_or(failure)?,
                Ok(reply) => {
                    if needs != known {
                        self.learned.0.lock().insert(key, needs);
                    }
                    return Ok(reply);
                }
            }
        }
    }

    fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f64>>, Failure> {
        let post = self.protocol.embedding_request(model, texts)?;
        let mut vectors = None;
        let listener = |_: &str| std::ops::ControlFlow::Continue(());
        self.transport.post(&post, &listener, &mut |event| {
            let numbers = |vector: &Json| -> Option<Vec<f64>> {
                let numbers = vector.as_array().filter(|numbers| !numbers.is_empty())?;
                numbers.iter().map(Json::as_f64).collect()
            };
            let found = self.protocol.vectors(&event.json);
            vectors = found.and_then(|found| found.into_iter().map(numbers).collect());
            Ok(())
        })?;
        vectors.ok_or_else(|| {
            Failure::new(Reason::Provider, "the provider's answer is not a list of embeddings")
        })
    }

    fn supports(&self, _: Feature) -> bool {
        true
    }
}
