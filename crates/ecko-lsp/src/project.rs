//! The files as they are during one request, from the module graph that `ecko check` uses.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use ecko::{Builder, Diagnostic, Engine};
use ecko_project::{DescribedHost, Graph, Module, Purpose};

use crate::analysis::Analysis;
use crate::document::{Document, Documents};
use crate::items::Members;
use crate::text::Text;
use crate::uri;

/// An open document stands in for its file.
pub(crate) struct Project<'a> {
    pub documents: &'a Documents,
    graph: RefCell<&'a mut Graph>,
    /// Of imported modules, by key.
    analyses: RefCell<HashMap<String, Rc<Analysis>>>,
    pub exports: RefCell<HashMap<String, Rc<Members>>>,
}

/// Loads and checks files as the `ecko` command does.
pub(crate) fn builder() -> Builder {
    Engine::builder().allow_all().native_module(&ecko_test::MODULE)
}

impl<'a> Project<'a> {
    /// `graph` holds what earlier requests have parsed. Each file is still read again.
    pub fn new(documents: &'a Documents, graph: &'a mut Graph) -> Project<'a> {
        graph.outdate();
        let unsaved = |it: &Document| Some((it.real.clone()?, it.text().source));
        graph.unsaved = documents.values().filter_map(unsaved).collect();
        let (analyses, exports) = Default::default();
        Project { documents, graph: RefCell::new(graph), analyses, exports }
    }

    /// Also gives what is wrong with the manifest, which does not stop the load.
    pub fn load(
        &self,
        text: Text,
        path: Option<&Path>,
        purpose: Purpose,
    ) -> (Rc<Analysis>, Vec<Diagnostic>) {
        let described = self.graph.borrow_mut().describe_host_of(path);
        let (builder, faults) = match builder().program(path) {
            Ok(builder) => (builder, described.err().map(Diagnostic::error).into_iter().collect()),
            Err(error) => (builder(), error.diagnostics().to_vec()),
        };
        let module = builder.load(&mut self.graph.borrow_mut(), text.source.clone(), path, purpose);
        (Rc::new(Analysis::new(module, text)), faults)
    }

    /// The host of the file that was loaded last.
    pub fn described_host(&self) -> Option<Arc<DescribedHost>> {
        self.graph.borrow().described_host().cloned()
    }

    pub fn analyse(&self, document: &Document) -> Rc<Analysis> {
        self.load(document.text(), document.path.as_deref(), Purpose::Inspect).0
    }

    pub fn imported(&self, module: &Arc<Module>) -> Rc<Analysis> {
        let analyse = || {
            let open = module.path().and_then(|real| self.document(real)).map(Document::text);
            let text = open.unwrap_or_else(|| Text::of(module.syntax.source.clone()));
            Rc::new(Analysis::new(module.clone(), text))
        };
        self.analyses.borrow_mut().entry(module.key.clone()).or_insert_with(analyse).clone()
    }

    /// The open document of the file with the canonical path `real`.
    pub fn document(&self, real: &Path) -> Option<&Document> {
        self.documents.values().find(|document| document.real.as_deref() == Some(real))
    }

    /// The address by which the editor knows the module of `analysis`.
    pub fn uri(&self, analysis: &Analysis) -> Option<String> {
        let is_its = |it: &&Document| Arc::ptr_eq(&it.text().source, &analysis.text.source);
        let open = self.documents.values().find(is_its).map(|document| document.uri.clone());
        open.or_else(|| uri::from_path(analysis.module.path()?))
    }
}
