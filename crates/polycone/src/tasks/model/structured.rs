//! The weights of a structured problem of the user's own. Only the user's code can run them.

use super::kind::Kind;
use crate::structured::StructuredModel;
use crate::tasks::summary::Summary;
use polycone_io::stored::newest::Model as Stored;

impl Kind for &StructuredModel {
    fn name(&self) -> &'static str {
        "structured"
    }

    fn to_stored(&self) -> crate::Result<Stored> {
        Ok(Stored::Structured(StructuredModel::clone(self).into()))
    }

    fn summarise(&self, summary: &mut Summary) {
        summary.set("settings", self.params());
        summary.set("features", self.weights().len());
        summary.set("exact", self.is_exact());
        summary.set("constraints", self.constraints());
        summary.add_ending(self.report());
    }
}
