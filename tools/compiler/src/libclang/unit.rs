//! A text that libclang has parsed, and its errors.

use super::api::{self, Api, Handle};
use super::precompiled::Start;
use std::ptr::null_mut;

/// A parsed text.
pub struct Unit<'l> {
    pub(super) api: &'l Api,
    pub(super) index: Handle,
    pub(super) handle: Handle,
    /// The file that has the precompiled parts, or null.
    pub(super) precompiled: Handle,
    pub(super) starts: Vec<Start>,
}

pub struct Error {
    pub message: String,
    /// Where it is, and then where its notes are.
    pub offsets: Vec<usize>,
}

impl Unit<'_> {
    /// In the whole text, for a location of this unit's. None for what is in no file.
    pub(super) fn offset(&self, location: api::Location) -> Option<usize> {
        let (mut file, mut offset) = (null_mut(), 0);
        // SAFETY: a null pointer asks for nothing, and a null file equals only another.
        let is_precompiled = unsafe {
            (self.api.getFileLocation)(location, &mut file, null_mut(), null_mut(), &mut offset);
            (self.api.File_isEqual)(file, self.precompiled) != 0
        };
        let offset = Some(offset as usize).filter(|_| !file.is_null())?;
        let part = self.starts.iter().rfind(|it| is_precompiled && it.in_source <= offset);
        Some(part.map_or(offset, |it| offset - it.in_source + it.in_text))
    }

    pub fn errors(&self) -> Vec<Error> {
        let api = self.api;
        // SAFETY: the unit owns its sets and their diagnostics, and a null set is an empty one.
        unsafe {
            let members = |set| {
                (0..(api.getNumDiagnosticsInSet)(set))
                    .map(move |i| (api.getDiagnosticInSet)(set, i))
            };
            let all = members((api.getDiagnosticSetFromTU)(self.handle));
            let errors =
                all.filter(|&it| (api.getDiagnosticSeverity)(it) >= api::SEVERITY_OF_ERROR);
            Vec::from_iter(errors.map(|error| {
                let parts = [error].into_iter().chain(members((api.getChildDiagnostics)(error)));
                let offsets = parts.filter_map(|it| self.offset((api.getDiagnosticLocation)(it)));
                let message = api.string((api.getDiagnosticSpelling)(error));
                Error { message, offsets: offsets.collect() }
            }))
        }
    }
}

impl Drop for Unit<'_> {
    fn drop(&mut self) {
        // SAFETY: every cursor and type borrows the unit, so none is left. A null unit is ignored.
        unsafe {
            (self.api.disposeTranslationUnit)(self.handle);
            (self.api.disposeIndex)(self.index);
        }
    }
}
