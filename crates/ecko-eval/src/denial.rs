//! A refused access, as a script sees it.

use ecko_project::Denial;

use crate::Error;

impl From<Denial> for Error {
    #[cold]
    fn from(denial: Denial) -> Error {
        let mut error = Error::new("capability", denial.to_string())
            .with("capability", denial.capability.name())
            .with("package", denial.package.as_deref());
        if let Some(package) = &denial.package {
            error = error.hint(format!("add it to the `grant` list of '{package}' in ecko.json"));
        }
        match denial.path() {
            Some(path) => error.with("path", &*path.display().to_string()),
            None => error,
        }
    }
}
