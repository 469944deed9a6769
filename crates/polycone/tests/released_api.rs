//! Uses every public item of the last release, so it compiles only while each is there with its types.
//! `tests/released/rust_api.py` writes it. Never edit it to make a change pass.
#![cfg(feature = "hub")]
#![allow(warnings, clippy::all)]

#[rustfmt::skip]
fn every_item() {
    { use polycone::Class; }
    { fn f(x: polycone::Class) { match x { polycone::Class { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::Class) -> &'s str { <polycone::Class>::name(a0) } }
    { fn f(a0: &polycone::Class) -> f64 { <polycone::Class>::rows(a0) } }
    { fn f(a0: &polycone::Class) -> polycone::solver::Report { <polycone::Class>::report(a0) } }
    { fn f(a0: &polycone::Class) -> usize { <polycone::Class>::cones(a0) } }
    { fn f(a0: &polycone::Class) -> bool { <polycone::Class>::is_bounded(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Class>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Class>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Class>() } }
    { use polycone::ClassWeights; }
    { fn f(x: polycone::ClassWeights) { match x { polycone::ClassWeights::Equal {  } => { } polycone::ClassWeights::Balanced {  } => { } polycone::ClassWeights::Given { 0: v0 } => { let _: std::collections::BTreeMap<std::string::String, f64> = v0; } _ => {} } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::ClassWeights>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::ClassWeights>() } }
    { use polycone::Classifier; }
    { fn f(x: polycone::Classifier) { match x { polycone::Classifier { .. } => { } } } }
    { fn f(a0: &polycone::Classifier, a1: &(dyn polycone::Rows), a2: usize, a3: usize) -> polycone::Result<(usize, std::vec::Vec<polycone::Reason>,)> { <polycone::Classifier>::explain(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::Classifier, a1: &(dyn polycone::Rows), a2: &polycone::Labels, a3: std::option::Option<&[f32]>, a4: polycone::Monitor<'_>) -> polycone::Result<polycone::Classifier> { <polycone::Classifier>::with_classes(a0, a1, a2, a3, a4) } }
    { fn f<'s>(a0: &'s polycone::Classifier) -> &'s polycone::ClassifierParams { <polycone::Classifier>::params(a0) } }
    { fn f(a0: &polycone::Classifier) -> usize { <polycone::Classifier>::width(a0) } }
    { fn f<'s>(a0: &'s polycone::Classifier) -> &'s [polycone::Class] { <polycone::Classifier>::classes(a0) } }
    { fn f(a0: &polycone::Classifier) -> std::option::Option<f64> { <polycone::Classifier>::held_out_accuracy(a0) } }
    { fn f(a0: &polycone::Classifier) -> std::option::Option<usize> { <polycone::Classifier>::constraints(a0) } }
    { fn f(a0: &polycone::Classifier) -> bool { <polycone::Classifier>::is_multilabel(a0) } }
    { fn f(a0: &polycone::Classifier, a1: &(dyn polycone::Rows), a2: polycone::Monitor<'_>) -> polycone::Result<polycone::Predictions> { <polycone::Classifier>::predict(a0, a1, a2) } }
    { fn f(a0: &polycone::Classifier) -> polycone::Result<()> { <polycone::Classifier>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Classifier>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Classifier>() } }
    { use polycone::ClassifierParams; }
    { fn f(x: polycone::ClassifierParams) { match x { polycone::ClassifierParams { method: v0, c: v1, c_positive: v2, c_negative: v3, loss: v4, scale: v5, accept: v6, probabilities: v7, cones: v8, compact: v9, vertex: v10, nu: v11, reward: v12, ridge: v13, stochastic: v14, kernel: v15, gamma: v16, costs: v17, rescaling: v18, background: v19, class_weights: v20, tolerance: v21, max_passes: v22, seed: v23, .. } => { let _: std::option::Option<polycone::Method> = v0; let _: std::option::Option<f64> = v1; let _: std::option::Option<f64> = v2; let _: std::option::Option<f64> = v3; let _: std::option::Option<polycone::solver::Loss> = v4; let _: polycone::Scale = v5; let _: std::option::Option<f64> = v6; let _: bool = v7; let _: std::option::Option<usize> = v8; let _: bool = v9; let _: polycone::Vertex = v10; let _: std::option::Option<f64> = v11; let _: std::option::Option<f64> = v12; let _: bool = v13; let _: bool = v14; let _: std::option::Option<polycone::Kernel> = v15; let _: std::option::Option<f64> = v16; let _: std::option::Option<polycone::Costs> = v17; let _: polycone::structured::Rescaling = v18; let _: std::vec::Vec<std::string::String> = v19; let _: polycone::ClassWeights = v20; let _: f64 = v21; let _: usize = v22; let _: u64 = v23; } } } }
    { fn f(a0: &polycone::ClassifierParams, a1: &(dyn polycone::Rows), a2: &polycone::Labels, a3: std::option::Option<&[f32]>, a4: usize, a5: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<polycone::Evaluation>> { <polycone::ClassifierParams>::cross_validate(a0, a1, a2, a3, a4, a5) } }
    { fn f(a0: &polycone::ClassifierParams) -> polycone::Result<()> { <polycone::ClassifierParams>::check(a0) } }
    { fn f(a0: &polycone::ClassifierParams, a1: &(dyn polycone::Rows), a2: &polycone::Labels, a3: std::option::Option<&[f32]>, a4: polycone::Monitor<'_>) -> polycone::Result<polycone::Classifier> { <polycone::ClassifierParams>::fit(a0, a1, a2, a3, a4) } }
    { fn f(a0: &polycone::ClassifierParams, a1: &(dyn polycone::Rows), a2: &[std::string::String], a3: &[std::vec::Vec<std::option::Option<bool>>], a4: polycone::Monitor<'_>) -> polycone::Result<polycone::Classifier> { <polycone::ClassifierParams>::fit_multilabel(a0, a1, a2, a3, a4) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::ClassifierParams: std::default::Default {} fn f<'de>() where polycone::ClassifierParams: std::default::Default { is::<polycone::ClassifierParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::ClassifierParams>() } }
    { use polycone::Costs; }
    { fn f(x: polycone::Costs) { match x { polycone::Costs { .. } => { } } } }
    { fn f<'s>(a0: &'s mut polycone::Costs, a1: impl std::convert::Into<std::string::String>, a2: impl std::convert::Into<std::string::String>, a3: f64) -> &'s mut polycone::Costs { <polycone::Costs>::set(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::Costs, a1: &str, a2: &str) -> f64 { <polycone::Costs>::get(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Costs>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Costs>() } }
    { use polycone::Error; }
    { fn f(x: polycone::Error) { match x { polycone::Error::Setting { 0: v0 } => { let _: std::string::String = v0; } polycone::Error::Data { 0: v0 } => { let _: std::string::String = v0; } polycone::Error::FeatureCount { expected: v0, found: v1 } => { let _: usize = v0; let _: usize = v1; } polycone::Error::Unbounded { 0: v0 } => { let _: std::string::String = v0; } polycone::Error::Model { 0: v0 } => { let _: std::string::String = v0; } polycone::Error::External { 0: v0 } => { let _: std::boxed::Box<dyn std::error::Error + std::marker::Send + std::marker::Sync> = v0; } polycone::Error::Cancelled {  } => { } _ => {} } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Error>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Error>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Error>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Error>() } }
    { fn is<X: std::error::Error>() {} fn f() { is::<polycone::Error>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::Error>() } }
    { use polycone::Evaluation; }
    { fn f(x: polycone::Evaluation) { match x { polycone::Evaluation { rows: v0, unknown_rows: v1, accuracy: v2, mean_cost: v3, open_set_accuracy: v4, known_accepted: v5, unknown_accepted: v6, classes: v7, ap: v8, mean_ap: v9, auroc: v10, oscr: v11, confusion: v12, .. } => { let _: usize = v0; let _: usize = v1; let _: std::option::Option<f64> = v2; let _: std::option::Option<f64> = v3; let _: f64 = v4; let _: std::option::Option<f64> = v5; let _: std::option::Option<f64> = v6; let _: std::vec::Vec<std::string::String> = v7; let _: std::vec::Vec<std::option::Option<f64>> = v8; let _: std::option::Option<f64> = v9; let _: std::option::Option<f64> = v10; let _: std::option::Option<f64> = v11; let _: std::vec::Vec<std::vec::Vec<usize>> = v12; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Evaluation>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Evaluation>() } }
    { use polycone::Event; }
    { fn f<'a>(x: polycone::Event<'a>) { match x { polycone::Event::Progress { task: v0, done: v1, total: v2, .. } => { let _: &'a str = v0; let _: usize = v1; let _: usize = v2; } polycone::Event::Note { 0: v0 } => { let _: &'a str = v0; } polycone::Event::StoppedShort { 0: v0 } => { let _: &'a str = v0; } polycone::Event::Working {  } => { } _ => {} } } }
    { fn is<'a, X: std::marker::Send>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::marker::Sync>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::marker::Unpin>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::panic::UnwindSafe>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::panic::RefUnwindSafe>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::clone::Clone>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::marker::Copy>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { fn is<'a, X: std::fmt::Debug>() {} fn f<'a>() { is::<polycone::Event<'a>>() } }
    { use polycone::Kernel; }
    { fn f(x: polycone::Kernel) { match x { polycone::Kernel::Linear {  } => { } polycone::Kernel::Quadratic {  } => { } polycone::Kernel::Gaussian {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::Kernel>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Kernel>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::Kernel>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::Kernel>() } }
    { use polycone::Labels; }
    { fn f(x: polycone::Labels) { match x { polycone::Labels { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::Labels) -> &'s [std::string::String] { <polycone::Labels>::classes(a0) } }
    { fn f<'s>(a0: &'s polycone::Labels) -> &'s [usize] { <polycone::Labels>::ids(a0) } }
    { fn f<'s>(a0: &'s polycone::Labels, a1: usize) -> &'s str { <polycone::Labels>::get(a0, a1) } }
    { fn f(a0: &polycone::Labels) -> std::vec::Vec<usize> { <polycone::Labels>::counts(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::Labels>() } }
    { fn is<S: std::convert::AsRef<str>, X: std::iter::FromIterator<S>>() {} fn f<S: std::convert::AsRef<str>>() { is::<S, polycone::Labels>() } }
    { use polycone::Matrix; }
    { fn f<'a>(x: polycone::Matrix<'a>) { match x { polycone::Matrix { .. } => { } } } }
    { fn f<'a>(a0: impl std::convert::Into<std::borrow::Cow<'a, [f32]>>, a1: usize) -> polycone::Result<polycone::Matrix<'a>> { <polycone::Matrix<'a>>::dense(a0, a1) } }
    { fn f<'a>(a0: std::vec::Vec<usize>, a1: impl std::convert::Into<std::borrow::Cow<'a, [u32]>>, a2: impl std::convert::Into<std::borrow::Cow<'a, [f32]>>, a3: usize) -> polycone::Result<polycone::Matrix<'a>> { <polycone::Matrix<'a>>::sparse(a0, a1, a2, a3) } }
    { fn f<'s, 'a>(a0: &'s polycone::Matrix<'a>, a1: usize) -> polycone::Row<'s> { <polycone::Matrix<'a>>::get(a0, a1) } }
    { fn is<'a, X: std::marker::Send>() {} fn f<'a>() { is::<polycone::Matrix<'a>>() } }
    { fn is<'a, X: std::marker::Sync>() {} fn f<'a>() { is::<polycone::Matrix<'a>>() } }
    { fn is<'a, X: std::marker::Unpin>() {} fn f<'a>() { is::<polycone::Matrix<'a>>() } }
    { fn is<'a, X: std::clone::Clone>() {} fn f<'a>() { is::<polycone::Matrix<'a>>() } }
    { fn is<'a, X: std::fmt::Debug>() {} fn f<'a>() { is::<polycone::Matrix<'a>>() } }
    { fn is<'a, X: std::cmp::PartialEq>() {} fn f<'a>() { is::<polycone::Matrix<'a>>() } }
    { fn is<X: polycone::Rows>() {} fn f() { is::<polycone::Matrix<'static>>() } }
    { use polycone::Method; }
    { fn f(x: polycone::Method) { match x { polycone::Method::Cone {  } => { } polycone::Method::Epcc {  } => { } polycone::Method::Pcc {  } => { } polycone::Method::Ellipsoid {  } => { } polycone::Method::OcEpcc {  } => { } polycone::Method::Svm {  } => { } polycone::Method::Additive {  } => { } polycone::Method::Ksvm {  } => { } polycone::Method::Svdd {  } => { } polycone::Method::Gepsvm {  } => { } polycone::Method::Bfhc {  } => { } polycone::Method::OneVsSet {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::Method>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Method>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Method>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::Method>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::Method>() } }
    { use polycone::Monitor; }
    { fn f<'a>(x: polycone::Monitor<'a>) { match x { polycone::Monitor { .. } => { } } } }
    { fn f<'a>(a0: &'a (dyn std::ops::Fn(polycone::Event<'_>) -> std::ops::ControlFlow<()> + std::marker::Sync + 'a)) -> polycone::Monitor<'a> { <polycone::Monitor<'a>>::new(a0) } }
    { fn f<'a>(a0: polycone::Monitor<'a>) -> polycone::Result<()> { <polycone::Monitor<'a>>::check(a0) } }
    { fn f<'a>(a0: polycone::Monitor<'a>, a1: impl std::convert::AsRef<str>) { <polycone::Monitor<'a>>::note(a0, a1) } }
    { fn is<'a, X: std::marker::Send>() {} fn f<'a>() { is::<polycone::Monitor<'a>>() } }
    { fn is<'a, X: std::marker::Sync>() {} fn f<'a>() { is::<polycone::Monitor<'a>>() } }
    { fn is<'a, X: std::marker::Unpin>() {} fn f<'a>() { is::<polycone::Monitor<'a>>() } }
    { fn is<'a, X: std::clone::Clone>() {} fn f<'a>() { is::<polycone::Monitor<'a>>() } }
    { fn is<'a, X: std::marker::Copy>() {} fn f<'a>() { is::<polycone::Monitor<'a>>() } }
    { fn is<'a, X: std::default::Default>() {} fn f<'a>() { is::<polycone::Monitor<'a>>() } }
    { use polycone::Orbits; }
    { fn f<'a>(x: polycone::Orbits<'a>) { match x { polycone::Orbits { .. } => { } } } }
    { fn f<'a>(a0: polycone::Matrix<'a>, a1: usize) -> polycone::Result<polycone::Orbits<'a>> { <polycone::Orbits<'a>>::new(a0, a1) } }
    { fn is<'a, X: std::marker::Send>() {} fn f<'a>() { is::<polycone::Orbits<'a>>() } }
    { fn is<'a, X: std::marker::Sync>() {} fn f<'a>() { is::<polycone::Orbits<'a>>() } }
    { fn is<'a, X: std::marker::Unpin>() {} fn f<'a>() { is::<polycone::Orbits<'a>>() } }
    { fn is<X: polycone::Rows>() {} fn f() { is::<polycone::Orbits<'static>>() } }
    { use polycone::Predictions; }
    { fn f(x: polycone::Predictions) { match x { polycone::Predictions { .. } => { } } } }
    { fn f(a0: &polycone::Predictions, a1: &str, a2: &[std::option::Option<bool>]) -> std::option::Option<f64> { <polycone::Predictions>::average_precision(a0, a1, a2) } }
    { fn f(a0: &polycone::Predictions, a1: &polycone::Labels) -> polycone::Result<polycone::Evaluation> { <polycone::Predictions>::evaluate(a0, a1) } }
    { fn f(a0: polycone::Predictions) -> polycone::Predictions { <polycone::Predictions>::closed_set(a0) } }
    { fn f(a0: &polycone::Predictions) -> bool { <polycone::Predictions>::rejects(a0) } }
    { fn f(a0: &polycone::Predictions) -> usize { <polycone::Predictions>::len(a0) } }
    { fn f(a0: &polycone::Predictions) -> bool { <polycone::Predictions>::is_empty(a0) } }
    { fn f<'s>(a0: &'s polycone::Predictions) -> &'s [std::string::String] { <polycone::Predictions>::classes(a0) } }
    { fn f<'s>(a0: &'s polycone::Predictions, a1: usize) -> &'s [f32] { <polycone::Predictions>::scores(a0, a1) } }
    { fn f(a0: &polycone::Predictions, a1: usize) -> std::option::Option<usize> { <polycone::Predictions>::class(a0, a1) } }
    { fn f<'s>(a0: &'s polycone::Predictions, a1: usize) -> std::option::Option<&'s str> { <polycone::Predictions>::label(a0, a1) } }
    { fn f(a0: &polycone::Predictions, a1: usize) -> std::option::Option<std::vec::Vec<f64>> { <polycone::Predictions>::probabilities(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Predictions>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Predictions>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Predictions>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Predictions>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Predictions>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Predictions>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Predictions>() } }
    { use polycone::Reason; }
    { fn f(x: polycone::Reason) { match x { polycone::Reason { feature: v0, value: v1, usual: v2, cost: v3, .. } => { let _: usize = v0; let _: f32 = v1; let _: f32 = v2; let _: f32 = v3; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Reason>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Reason>() } }
    { use polycone::Result; }
    { use polycone::Row; }
    { fn f<'a>(x: polycone::Row<'a>) { match x { polycone::Row::Dense { 0: v0 } => { let _: &'a [f32] = v0; } polycone::Row::Sparse { 0: v0, 1: v1 } => { let _: &'a [u32] = v0; let _: &'a [f32] = v1; } } } }
    { fn f<'a>(a0: polycone::Row<'a>) -> &'a [f32] { <polycone::Row<'a>>::values(a0) } }
    { fn f<'a>(a0: polycone::Row<'a>) { fn is<'a>(_: impl std::iter::Iterator<Item = (usize, f32,)> + 'a) {} is(<polycone::Row<'a>>::entries(a0)) } }
    { fn f<'a>(a0: polycone::Row<'a>, a1: &[f32]) -> f32 { <polycone::Row<'a>>::dot(a0, a1) } }
    { fn f<'a>(a0: polycone::Row<'a>, a1: f32, a2: &mut [f32]) { <polycone::Row<'a>>::add_to(a0, a1, a2) } }
    { fn f<'a>(a0: polycone::Row<'a>) -> f32 { <polycone::Row<'a>>::squared_norm(a0) } }
    { fn f<'a>(a0: polycone::Row<'a>, a1: &[f32], a2: f32) -> f32 { <polycone::Row<'a>>::squared_distance(a0, a1, a2) } }
    { fn f<'a>(a0: polycone::Row<'a>, a1: usize) -> std::vec::Vec<f32> { <polycone::Row<'a>>::to_dense(a0, a1) } }
    { fn is<'a, X: std::marker::Send>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::marker::Sync>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::marker::Unpin>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::panic::UnwindSafe>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::panic::RefUnwindSafe>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::clone::Clone>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::marker::Copy>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::fmt::Debug>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { fn is<'a, X: std::cmp::PartialEq>() {} fn f<'a>() { is::<polycone::Row<'a>>() } }
    { use polycone::Rows; }
    { fn f<X: polycone::Rows>(a0: &X) -> usize { X::len(a0) } }
    { fn f<X: polycone::Rows>(a0: &X) -> usize { X::width(a0) } }
    { fn f<'a, X: polycone::Rows, >(a0: &'a X, a1: usize, a2: &'a mut std::vec::Vec<f32>) -> polycone::Row<'a> { X::row(a0, a1, a2) } }
    { fn f<X: polycone::Rows>(a0: &X) -> usize { X::copies(a0) } }
    { fn f<'a, X: polycone::Rows, >(a0: &'a X, a1: usize, a2: usize, a3: &'a mut std::vec::Vec<f32>) -> polycone::Row<'a> { X::copy(a0, a1, a2, a3) } }
    { fn f<X: polycone::Rows>(a0: &X, a1: usize) { X::prefetch(a0, a1) } }
    { fn f<X: polycone::Rows>(a0: &X) -> bool { X::is_empty(a0) } }
    { fn f<X: polycone::Rows>(a0: &X) -> bool { X::is_sparse(a0) } }
    { struct Own; impl polycone::Rows for Own { fn len(self: &Self) -> usize { loop {} } fn width(self: &Self) -> usize { loop {} } fn row<'a>(self: &'a Self, a1: usize, a2: &'a mut std::vec::Vec<f32>) -> polycone::Row<'a> { loop {} } } }
    { use polycone::Scale; }
    { fn f(x: polycone::Scale) { match x { polycone::Scale::Auto {  } => { } polycone::Scale::None {  } => { } polycone::Scale::Standard {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::Scale>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Scale>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::Scale>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::Scale>() } }
    { use polycone::Vertex; }
    { fn f(x: polycone::Vertex) { match x { polycone::Vertex::Mean {  } => { } polycone::Vertex::Median {  } => { } polycone::Vertex::Medoid {  } => { } polycone::Vertex::Refined {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::Vertex>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::Vertex>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::Vertex>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::Vertex>() } }
    { use polycone::io::Album; }
    { fn f(x: polycone::io::Album) { match x { polycone::io::Album { files: v0, labels: v1, .. } => { let _: std::vec::Vec<std::path::PathBuf> = v0; let _: polycone::io::AlbumLabels = v1; } } } }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>, a1: std::option::Option<&str>, a2: polycone::Monitor<'_>) -> polycone::io::Result<polycone::io::Album> { <polycone::io::Album>::open(a0, a1, a2) } }
    { fn f(a0: &mut polycone::io::Album, a1: &[std::string::String]) -> polycone::io::Result<()> { <polycone::io::Album>::select_classes(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::Album>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::Album>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::Album>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::Album>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::Album>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::Album>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::Album>() } }
    { use polycone::io::AlbumLabels; }
    { fn f(x: polycone::io::AlbumLabels) { match x { polycone::io::AlbumLabels::Single { 0: v0 } => { let _: polycone::Labels = v0; } polycone::io::AlbumLabels::Several { 0: v0, 1: v1 } => { let _: std::vec::Vec<std::string::String> = v0; let _: std::vec::Vec<std::vec::Vec<std::option::Option<bool>>> = v1; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::AlbumLabels>() } }
    { use polycone::io::BoxFormat; }
    { fn f(x: polycone::io::BoxFormat) { match x { polycone::io::BoxFormat::Yolo {  } => { } polycone::io::BoxFormat::Voc {  } => { } polycone::io::BoxFormat::Coco {  } => { } polycone::io::BoxFormat::Imglab {  } => { } polycone::io::BoxFormat::Labelme {  } => { } polycone::io::BoxFormat::Fddb {  } => { } polycone::io::BoxFormat::PascalText {  } => { } polycone::io::BoxFormat::Uiuc {  } => { } polycone::io::BoxFormat::TfCsv {  } => { } polycone::io::BoxFormat::Crops {  } => { } _ => {} } } }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>) -> std::option::Option<polycone::io::BoxFormat> { <polycone::io::BoxFormat>::of(a0) } }
    { let _: &'static [&'static str] = <polycone::io::BoxFormat>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::io::BoxFormat>() } }
    { use polycone::io::BoxFrame; }
    { fn f(x: polycone::io::BoxFrame) { match x { polycone::io::BoxFrame::Auto {  } => { } polycone::io::BoxFrame::Upright {  } => { } polycone::io::BoxFrame::Stored {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::io::BoxFrame>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::io::BoxFrame>() } }
    { use polycone::io::Dataset; }
    { fn f(x: polycone::io::Dataset) { match x { polycone::io::Dataset { .. } => { } } } }
    { fn f(a0: &polycone::io::Dataset, a1: polycone::io::BoxFormat, a2: impl std::convert::AsRef<std::path::Path>, a3: polycone::Monitor<'_>) -> polycone::io::Result<()> { <polycone::io::Dataset>::write(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::io::Dataset) -> polycone::io::BoxFormat { <polycone::io::Dataset>::format(a0) } }
    { fn f<'s>(a0: &'s polycone::io::Dataset) -> &'s [polycone::vision::Photo] { <polycone::io::Dataset>::photos(a0) } }
    { fn f<'s>(a0: &'s mut polycone::io::Dataset) -> &'s mut [polycone::vision::Photo] { <polycone::io::Dataset>::photos_mut(a0) } }
    { fn f<'s>(a0: &'s polycone::io::Dataset) -> &'s [std::string::String] { <polycone::io::Dataset>::splits(a0) } }
    { fn f(a0: &polycone::io::Dataset, a1: usize) -> polycone::io::Result<polycone::vision::Image> { <polycone::io::Dataset>::read_image(a0, a1) } }
    { fn f(a0: &mut polycone::io::Dataset, a1: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<()> { <polycone::io::Dataset>::add_backgrounds(a0, a1) } }
    { fn f(a0: &mut polycone::io::Dataset, a1: &[std::string::String], a2: polycone::Monitor<'_>) -> polycone::io::Result<()> { <polycone::io::Dataset>::select_classes(a0, a1, a2) } }
    { fn f(a0: &mut polycone::io::Dataset, a1: &[std::string::String], a2: polycone::Monitor<'_>) { <polycone::io::Dataset>::merge_poses(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::Dataset>() } }
    { fn is<X: polycone::vision::ImageSource>() {} fn f() { is::<polycone::io::Dataset>() } }
    { use polycone::io::DatasetOptions; }
    { fn f(x: polycone::io::DatasetOptions) { match x { polycone::io::DatasetOptions { format: v0, split: v1, skip_bad: v2, frame: v3, .. } => { let _: std::option::Option<polycone::io::BoxFormat> = v0; let _: std::option::Option<std::string::String> = v1; let _: bool = v2; let _: std::option::Option<polycone::io::BoxFrame> = v3; } } } }
    { fn f(a0: &polycone::io::DatasetOptions, a1: impl std::convert::AsRef<std::path::Path>, a2: polycone::Monitor<'_>) -> polycone::io::Result<polycone::io::Dataset> { <polycone::io::DatasetOptions>::open(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::io::DatasetOptions>() } }
    { use polycone::io::EmbedOptions; }
    { fn f(x: polycone::io::EmbedOptions) { match x { polycone::io::EmbedOptions { transforms: v0, no_cache: v1, .. } => { let _: std::option::Option<polycone::vision::Transforms> = v0; let _: bool = v1; } } } }
    { fn f(a0: &polycone::io::EmbedOptions, a1: &polycone::vision::Embedder, a2: &[std::path::PathBuf], a3: polycone::Monitor<'_>) -> polycone::io::Result<polycone::Orbits<'static>> { <polycone::io::EmbedOptions>::embed(a0, a1, a2, a3) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::io::EmbedOptions>() } }
    { use polycone::io::Error; }
    { fn f(x: polycone::io::Error) { match x { polycone::io::Error::Io { path: v0, cause: v1, .. } => { let _: std::path::PathBuf = v0; let _: std::io::Error = v1; } polycone::io::Error::Content { path: v0, line: v1, cause: v2, .. } => { let _: std::path::PathBuf = v0; let _: std::option::Option<usize> = v1; let _: std::string::String = v2; } polycone::io::Error::Learn { 0: v0 } => { let _: polycone::Error = v0; } _ => {} } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::error::Error>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::convert::From<polycone::Error>>() {} fn f() { is::<polycone::io::Error>() } }
    { fn is<X: std::convert::From<polycone::io::Error>>() {} fn f() { is::<polycone::Error>() } }
    { use polycone::io::LiblinearModel; }
    { fn f(x: polycone::io::LiblinearModel) { match x { polycone::io::LiblinearModel { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::io::LiblinearModel) -> &'static str { <polycone::io::LiblinearModel>::solver(a0) } }
    { fn f<'s>(a0: &'s polycone::io::LiblinearModel) -> &'s [std::string::String] { <polycone::io::LiblinearModel>::labels(a0) } }
    { fn f(a0: &polycone::io::LiblinearModel) -> usize { <polycone::io::LiblinearModel>::width(a0) } }
    { fn f(a0: &polycone::io::LiblinearModel, a1: polycone::Row<'_>) -> std::vec::Vec<f64> { <polycone::io::LiblinearModel>::decision_values(a0, a1) } }
    { fn f(a0: &polycone::io::LiblinearModel, a1: &(dyn polycone::Rows)) -> polycone::io::Result<polycone::Predictions> { <polycone::io::LiblinearModel>::predict(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::io::LiblinearModel>() } }
    { use polycone::io::Model; }
    { fn f(x: polycone::io::Model) { match x { polycone::io::Model::Classifier { classifier: v0, schema: v1, .. } => { let _: polycone::Classifier = v0; let _: polycone::io::Schema = v1; } polycone::io::Model::Ranker { ranker: v0, schema: v1, .. } => { let _: polycone::ranking::Ranker = v0; let _: polycone::io::Schema = v1; } polycone::io::Model::Tagger { tagger: v0, schema: v1, .. } => { let _: polycone::structured::Tagger = v0; let _: polycone::io::Schema = v1; } polycone::io::Model::Structured { 0: v0 } => { let _: polycone::structured::StructuredModel = v0; } polycone::io::Model::PhotoClassifier { classifier: v0, embedder: v1, .. } => { let _: polycone::Classifier = v0; let _: polycone::vision::Embedder = v1; } polycone::io::Model::Embedder { 0: v0 } => { let _: polycone::vision::Embedder = v0; } polycone::io::Model::Detector { 0: v0 } => { let _: polycone::vision::Detector = v0; } polycone::io::Model::Localizer { 0: v0 } => { let _: polycone::vision::Localizer = v0; } polycone::io::Model::Pose { 0: v0 } => { let _: polycone::vision::PoseModel = v0; } polycone::io::Model::Liblinear { 0: v0 } => { let _: polycone::io::LiblinearModel = v0; } _ => {} } } }
    { fn f(a0: polycone::vision::Embedder, a1: polycone::Classifier) -> polycone::io::Model { <polycone::io::Model>::photo_classifier(a0, a1) } }
    { fn f<'s>(a0: &'s polycone::io::Model) -> std::option::Option<&'s polycone::vision::Embedder> { <polycone::io::Model>::embedder(a0) } }
    { fn f<'s>(a0: &'s polycone::io::Model) -> std::option::Option<&'s polycone::vision::Detector> { <polycone::io::Model>::as_detector(a0) } }
    { fn f(a0: &polycone::io::Model) -> std::option::Option<std::vec::Vec<std::string::String>> { <polycone::io::Model>::box_classes(a0) } }
    { fn f(a0: &polycone::io::Model, a1: &polycone::vision::Image, a2: &polycone::vision::DetectOptions, a3: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<polycone::vision::Detection>> { <polycone::io::Model>::detect(a0, a1, a2, a3) } }
    { fn f(a0: polycone::io::Model, a1: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Model { <polycone::io::Model>::with_backbone(a0, a1) } }
    { fn f(a0: polycone::io::Schema, a1: polycone::Classifier) -> polycone::io::Model { <polycone::io::Model>::classifier(a0, a1) } }
    { fn f(a0: polycone::io::Schema, a1: polycone::ranking::Ranker) -> polycone::io::Model { <polycone::io::Model>::ranker(a0, a1) } }
    { fn f(a0: polycone::io::Schema, a1: polycone::structured::Tagger) -> polycone::io::Model { <polycone::io::Model>::tagger(a0, a1) } }
    { fn f<'s>(a0: &'s polycone::io::Model) -> &'static str { <polycone::io::Model>::kind(a0) } }
    { fn f<'s>(a0: &'s polycone::io::Model) -> std::option::Option<&'s polycone::Classifier> { <polycone::io::Model>::as_classifier(a0) } }
    { fn f<'s>(a0: &'s polycone::io::Model) -> std::option::Option<&'s polycone::io::Schema> { <polycone::io::Model>::schema(a0) } }
    { fn f(a0: &polycone::io::Model, a1: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<()> { <polycone::io::Model>::save(a0, a1) } }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<polycone::io::Model> { <polycone::io::Model>::load(a0) } }
    { fn f(a0: &polycone::io::Model) -> polycone::io::Result<std::vec::Vec<u8>> { <polycone::io::Model>::to_bytes(a0) } }
    { fn f(a0: &[u8], a1: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<polycone::io::Model> { <polycone::io::Model>::from_bytes(a0, a1) } }
    { fn f(a0: &polycone::io::Model) -> polycone::io::Result<std::vec::Vec<u8>> { <polycone::io::Model>::to_onnx(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: std::convert::From<polycone::Classifier>>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: std::convert::From<polycone::vision::Detector>>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::io::Model>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::io::Model>() } }
    { use polycone::io::Result; }
    { use polycone::io::Schema; }
    { fn f(x: polycone::io::Schema) { match x { polycone::io::Schema { .. } => { } } } }
    { fn f(a0: usize) -> polycone::io::Schema { <polycone::io::Schema>::positional(a0) } }
    { fn f(a0: std::vec::Vec<std::string::String>) -> polycone::io::Schema { <polycone::io::Schema>::named(a0) } }
    { fn f<'s>(a0: &'s polycone::io::Schema) -> &'s [std::string::String] { <polycone::io::Schema>::names(a0) } }
    { fn f(a0: &polycone::io::Schema) -> usize { <polycone::io::Schema>::width(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::io::Schema>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::io::Schema>() } }
    { use polycone::io::Table; }
    { fn f(x: polycone::io::Table) { match x { polycone::io::Table { rows: v0, labels: v1, weights: v2, queries: v3, schema: v4, format: v5, .. } => { let _: polycone::Matrix<'static> = v0; let _: std::option::Option<polycone::Labels> = v1; let _: std::option::Option<std::vec::Vec<f32>> = v2; let _: std::option::Option<std::vec::Vec<u64>> = v3; let _: polycone::io::Schema = v4; let _: polycone::io::TableFormat = v5; } } } }
    { fn f(a0: &polycone::io::Table) -> polycone::io::Result<polycone::ranking::Preferences> { <polycone::io::Table>::preferences(a0) } }
    { fn f(a0: &polycone::io::Table) -> polycone::io::Result<std::vec::Vec<usize>> { <polycone::io::Table>::sequences(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::Table>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::Table>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::Table>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::Table>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::Table>() } }
    { use polycone::io::TableFormat; }
    { fn f(x: polycone::io::TableFormat) { match x { polycone::io::TableFormat::Libsvm {  } => { } polycone::io::TableFormat::Csv {  } => { } polycone::io::TableFormat::Npy {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::io::TableFormat>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::io::TableFormat>() } }
    { use polycone::io::TableOptions; }
    { fn f(x: polycone::io::TableOptions) { match x { polycone::io::TableOptions { format: v0, label: v1, labels: v2, weights: v3, ignore: v4, query: v5, header: v6, zero_based: v7, schema: v8, unlabelled: v9, keep_empty_columns: v10, .. } => { let _: std::option::Option<polycone::io::TableFormat> = v0; let _: std::option::Option<std::string::String> = v1; let _: std::option::Option<std::path::PathBuf> = v2; let _: std::option::Option<std::string::String> = v3; let _: std::vec::Vec<std::string::String> = v4; let _: std::option::Option<std::string::String> = v5; let _: std::option::Option<bool> = v6; let _: std::option::Option<bool> = v7; let _: std::option::Option<polycone::io::Schema> = v8; let _: bool = v9; let _: bool = v10; } } } }
    { fn f(a0: &polycone::io::TableOptions, a1: impl std::convert::AsRef<std::path::Path>, a2: polycone::Monitor<'_>) -> polycone::io::Result<polycone::io::Table> { <polycone::io::TableOptions>::read(a0, a1, a2) } }
    { fn f(a0: &polycone::io::TableOptions, a1: std::vec::Vec<u8>, a2: impl std::convert::AsRef<std::path::Path>, a3: polycone::Monitor<'_>) -> polycone::io::Result<polycone::io::Table> { <polycone::io::TableOptions>::parse(a0, a1, a2, a3) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::io::TableOptions>() } }
    { use polycone::io::decode_image; }
    { fn f(a0: &[u8], a1: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<polycone::vision::Image> { polycone::io::decode_image(a0, a1) } }
    { use polycone::io::open_backbone; }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<polycone::vision::Backbone> { polycone::io::open_backbone(a0) } }
    { use polycone::io::open_embedder; }
    { fn f(a0: &str, a1: &(dyn polycone::vision::ImageSource), a2: usize, a3: u64, a4: polycone::Monitor<'_>) -> polycone::io::Result<polycone::vision::Embedder> { polycone::io::open_embedder(a0, a1, a2, a3, a4) } }
    { use polycone::io::open_model; }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<polycone::io::Model> { polycone::io::open_model(a0) } }
    { use polycone::io::read_costs; }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>, a1: &[std::string::String], a2: polycone::Monitor<'_>) -> polycone::io::Result<polycone::Costs> { polycone::io::read_costs(a0, a1, a2) } }
    { use polycone::io::read_image; }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<polycone::vision::Image> { polycone::io::read_image(a0) } }
    { use polycone::io::read_pairs; }
    { fn f(a0: impl std::convert::AsRef<std::path::Path>, a1: usize, a2: polycone::Monitor<'_>) -> polycone::io::Result<polycone::ranking::Preferences> { polycone::io::read_pairs(a0, a1, a2) } }
    { use polycone::io::write_image; }
    { fn f(a0: &polycone::vision::Image, a1: impl std::convert::AsRef<std::path::Path>) -> polycone::io::Result<()> { polycone::io::write_image(a0, a1) } }
    { use polycone::ranking::Preferences; }
    { fn f(x: polycone::ranking::Preferences) { match x { polycone::ranking::Preferences { .. } => { } } } }
    { fn f(a0: &[f64], a1: &[u64]) -> polycone::Result<polycone::ranking::Preferences> { <polycone::ranking::Preferences>::graded(a0, a1) } }
    { fn f(a0: &[[usize; 2]]) -> polycone::Result<polycone::ranking::Preferences> { <polycone::ranking::Preferences>::pairs(a0) } }
    { fn f(a0: &polycone::ranking::Preferences, a1: &[f32]) -> polycone::Result<polycone::ranking::RankingScores> { <polycone::ranking::Preferences>::evaluate(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::ranking::Preferences>() } }
    { use polycone::ranking::Ranker; }
    { fn f(x: polycone::ranking::Ranker) { match x { polycone::ranking::Ranker { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::ranking::Ranker) -> &'s polycone::ranking::RankerParams { <polycone::ranking::Ranker>::params(a0) } }
    { fn f(a0: &polycone::ranking::Ranker) -> usize { <polycone::ranking::Ranker>::width(a0) } }
    { fn f(a0: &polycone::ranking::Ranker) -> polycone::solver::Report { <polycone::ranking::Ranker>::report(a0) } }
    { fn f(a0: &polycone::ranking::Ranker) -> std::option::Option<f64> { <polycone::ranking::Ranker>::held_out_swapped(a0) } }
    { fn f(a0: &polycone::ranking::Ranker, a1: &(dyn polycone::Rows), a2: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<f32>> { <polycone::ranking::Ranker>::predict(a0, a1, a2) } }
    { fn f(a0: &polycone::ranking::Ranker) -> polycone::Result<()> { <polycone::ranking::Ranker>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::ranking::Ranker>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::ranking::Ranker>() } }
    { use polycone::ranking::RankerParams; }
    { fn f(x: polycone::ranking::RankerParams) { match x { polycone::ranking::RankerParams { method: v0, c: v1, normalise: v2, scale: v3, tolerance: v4, max_passes: v5, seed: v6, .. } => { let _: std::option::Option<polycone::Method> = v0; let _: std::option::Option<f64> = v1; let _: bool = v2; let _: polycone::Scale = v3; let _: f64 = v4; let _: usize = v5; let _: u64 = v6; } } } }
    { fn f(a0: &polycone::ranking::RankerParams) -> polycone::Result<()> { <polycone::ranking::RankerParams>::check(a0) } }
    { fn f(a0: &polycone::ranking::RankerParams, a1: &(dyn polycone::Rows), a2: &polycone::ranking::Preferences, a3: polycone::Monitor<'_>) -> polycone::Result<polycone::ranking::Ranker> { <polycone::ranking::RankerParams>::fit(a0, a1, a2, a3) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::ranking::RankerParams: std::default::Default {} fn f<'de>() where polycone::ranking::RankerParams: std::default::Default { is::<polycone::ranking::RankerParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::ranking::RankerParams>() } }
    { use polycone::ranking::RankingScores; }
    { fn f(x: polycone::ranking::RankingScores) { match x { polycone::ranking::RankingScores { queries: v0, pairs: v1, swapped_pairs: v2, swapped_share: v3, ndcg: v4, map: v5, .. } => { let _: usize = v0; let _: u64 = v1; let _: u64 = v2; let _: std::option::Option<f64> = v3; let _: std::option::Option<[f64; 3]> = v4; let _: std::option::Option<f64> = v5; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::ranking::RankingScores>() } }
    { use polycone::solver::Bias; }
    { fn f(x: polycone::solver::Bias) { match x { polycone::solver::Bias::Free {  } => { } polycone::solver::Bias::Fixed { 0: v0 } => { let _: f32 = v0; } polycone::solver::Bias::Feature { 0: v0 } => { let _: f32 = v0; } _ => {} } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::Bias>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::solver::Bias>() } }
    { use polycone::solver::ExtendedCone; }
    { fn f(x: polycone::solver::ExtendedCone) { match x { polycone::solver::ExtendedCone { .. } => { } } } }
    { fn f(a0: std::vec::Vec<f32>, a1: std::option::Option<f32>) -> polycone::solver::ExtendedCone { <polycone::solver::ExtendedCone>::new(a0, a1) } }
    { fn f<'s>(a0: &'s polycone::solver::ExtendedCone) -> &'s [f32] { <polycone::solver::ExtendedCone>::vertex(a0) } }
    { fn f(a0: &polycone::solver::ExtendedCone, a1: &[f32]) -> bool { <polycone::solver::ExtendedCone>::is_bounded(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::solver::ExtendedCone>() } }
    { fn is<X: polycone::solver::Lift>() {} fn f() { is::<polycone::solver::ExtendedCone>() } }
    { use polycone::solver::Lift; }
    { fn f<X: polycone::solver::Lift>(a0: &X) -> usize { X::dim(a0) } }
    { fn f<X: polycone::solver::Lift>(a0: &X, a1: polycone::Row<'_>, a2: &[f32]) -> f32 { X::dot(a0, a1, a2) } }
    { fn f<X: polycone::solver::Lift>(a0: &X, a1: polycone::Row<'_>, a2: f32, a3: &mut [f32]) { X::add(a0, a1, a2, a3) } }
    { fn f<X: polycone::solver::Lift>(a0: &X, a1: polycone::Row<'_>) -> f32 { X::squared_norm(a0, a1) } }
    { fn f<X: polycone::solver::Lift>(a0: &X) -> std::option::Option<std::vec::Vec<f32>> { X::omitted(a0) } }
    { fn f<X: polycone::solver::Lift>(a0: &X, a1: &[f32]) -> f32 { X::sparse_shift(a0, a1) } }
    { fn f<X: polycone::solver::Lift>(a0: &X) -> bool { X::is_constrained(a0) } }
    { fn f<X: polycone::solver::Lift>(a0: &X, a1: &mut [f32]) { X::project(a0, a1) } }
    { struct Own; impl polycone::solver::Lift for Own { fn dim(self: &Self) -> usize { loop {} } fn dot(self: &Self, a1: polycone::Row<'_>, a2: &[f32]) -> f32 { loop {} } fn add(self: &Self, a1: polycone::Row<'_>, a2: f32, a3: &mut [f32]) { loop {} } fn squared_norm(self: &Self, a1: polycone::Row<'_>) -> f32 { loop {} } } }
    { use polycone::solver::Linear; }
    { fn f(x: polycone::solver::Linear) { match x { polycone::solver::Linear { .. } => { } } } }
    { fn f(a0: usize) -> polycone::solver::Linear { <polycone::solver::Linear>::new(a0) } }
    { fn f(a0: std::vec::Vec<f32>) -> polycone::solver::Linear { <polycone::solver::Linear>::centred(a0) } }
    { fn f(a0: std::vec::Vec<f32>) -> polycone::solver::Linear { <polycone::solver::Linear>::bounded(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::solver::Linear>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::solver::Linear>() } }
    { fn is<X: polycone::solver::Lift>() {} fn f() { is::<polycone::solver::Linear>() } }
    { use polycone::solver::Loss; }
    { fn f(x: polycone::solver::Loss) { match x { polycone::solver::Loss::Hinge {  } => { } polycone::solver::Loss::SquaredHinge {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::solver::Loss>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::solver::Loss>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::solver::Loss>() } }
    { use polycone::solver::Norm; }
    { fn f(x: polycone::solver::Norm) { match x { polycone::solver::Norm::L1 {  } => { } polycone::solver::Norm::L2 {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::solver::Norm>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::solver::Norm>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::solver::Norm>() } }
    { use polycone::solver::NormCone; }
    { fn f(x: polycone::solver::NormCone) { match x { polycone::solver::NormCone { .. } => { } } } }
    { fn f(a0: polycone::solver::Norm, a1: std::vec::Vec<f32>, a2: std::option::Option<f32>) -> polycone::solver::NormCone { <polycone::solver::NormCone>::new(a0, a1, a2) } }
    { fn f<'s>(a0: &'s polycone::solver::NormCone) -> &'s [f32] { <polycone::solver::NormCone>::vertex(a0) } }
    { fn f(a0: &polycone::solver::NormCone) -> polycone::solver::Norm { <polycone::solver::NormCone>::norm(a0) } }
    { fn f(a0: &polycone::solver::NormCone, a1: &[f32]) -> bool { <polycone::solver::NormCone>::is_bounded(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::solver::NormCone>() } }
    { fn is<X: polycone::solver::Lift>() {} fn f() { is::<polycone::solver::NormCone>() } }
    { use polycone::solver::Problem; }
    { fn f<'a>(x: polycone::solver::Problem<'a>) { match x { polycone::solver::Problem { rows: v0, lift: v1, positive: v2, costs: v3, margins: v4, prior: v5, constant: v6, loss: v7, bias: v8, tolerance: v9, max_passes: v10, seed: v11, start: v12, .. } => { let _: &'a (dyn polycone::Rows) = v0; let _: &'a (dyn polycone::solver::Lift) = v1; let _: &'a [bool] = v2; let _: &'a [f32] = v3; let _: std::option::Option<&'a [f32]> = v4; let _: std::option::Option<&'a [f32]> = v5; let _: f64 = v6; let _: polycone::solver::Loss = v7; let _: polycone::solver::Bias = v8; let _: f64 = v9; let _: usize = v10; let _: u64 = v11; let _: std::option::Option<&'a [f32]> = v12; } } } }
    { fn f(a0: &polycone::solver::Problem<'_>, a1: polycone::Monitor<'_>) -> polycone::Result<polycone::solver::Solution> { <polycone::solver::Problem<'_>>::solve(a0, a1) } }
    { fn f<'a>(a0: &'a (dyn polycone::Rows), a1: &'a (dyn polycone::solver::Lift), a2: &'a [bool], a3: &'a [f32]) -> polycone::solver::Problem<'a> { <polycone::solver::Problem<'a>>::new(a0, a1, a2, a3) } }
    { fn is<'a, X: std::marker::Send>() {} fn f<'a>() { is::<polycone::solver::Problem<'a>>() } }
    { fn is<'a, X: std::marker::Sync>() {} fn f<'a>() { is::<polycone::solver::Problem<'a>>() } }
    { fn is<'a, X: std::marker::Unpin>() {} fn f<'a>() { is::<polycone::solver::Problem<'a>>() } }
    { fn is<'a, X: std::clone::Clone>() {} fn f<'a>() { is::<polycone::solver::Problem<'a>>() } }
    { fn is<'a, X: std::marker::Copy>() {} fn f<'a>() { is::<polycone::solver::Problem<'a>>() } }
    { use polycone::solver::Report; }
    { fn f(x: polycone::solver::Report) { match x { polycone::solver::Report { objective: v0, gap: v1, passes: v2, converged: v3, .. } => { let _: f64 = v0; let _: std::option::Option<f64> = v1; let _: f64 = v2; let _: bool = v3; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::solver::Report>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::solver::Report>() } }
    { use polycone::solver::Solution; }
    { fn f(x: polycone::solver::Solution) { match x { polycone::solver::Solution { weights: v0, bias: v1, dual: v2, report: v3, .. } => { let _: std::vec::Vec<f32> = v0; let _: f32 = v1; let _: std::vec::Vec<f32> = v2; let _: polycone::solver::Report = v3; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::solver::Solution>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::solver::Solution>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::solver::Solution>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::solver::Solution>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::solver::Solution>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::solver::Solution>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::solver::Solution>() } }
    { use polycone::structured::Psi; }
    { fn f(x: polycone::structured::Psi) { match x { polycone::structured::Psi { .. } => { } } } }
    { fn f(a0: &mut polycone::structured::Psi, a1: usize, a2: f32) { <polycone::structured::Psi>::add(a0, a1, a2) } }
    { fn f(a0: &mut polycone::structured::Psi, a1: usize, a2: &[f32]) { <polycone::structured::Psi>::add_slice(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::structured::Psi>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::structured::Psi>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::structured::Psi>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::structured::Psi>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::structured::Psi>() } }
    { use polycone::structured::Rescaling; }
    { fn f(x: polycone::structured::Rescaling) { match x { polycone::structured::Rescaling::Margin {  } => { } polycone::structured::Rescaling::Slack {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::structured::Rescaling>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::structured::Rescaling>() } }
    { use polycone::structured::Structure; }
    { fn f<X: polycone::structured::Structure>(a0: &X) -> usize { X::dim(a0) } }
    { fn f<X: polycone::structured::Structure>(a0: &X, a1: &X::Input, a2: &X::Output, a3: &mut polycone::structured::Psi) -> polycone::Result<()> { X::features(a0, a1, a2, a3) } }
    { fn f<X: polycone::structured::Structure>(a0: &X, a1: &X::Output, a2: &X::Output) -> polycone::Result<f64> { X::loss(a0, a1, a2) } }
    { fn f<X: polycone::structured::Structure>(a0: &X, a1: &X::Input, a2: &[f32]) -> polycone::Result<X::Output> { X::best(a0, a1, a2) } }
    { fn f<X: polycone::structured::Structure>(a0: &X, a1: &X::Input, a2: &X::Output, a3: &[f32]) -> polycone::Result<X::Output> { X::most_violated(a0, a1, a2, a3) } }
    { fn f<X: polycone::structured::Structure>(a0: &X, a1: &X::Input, a2: &X::Output, a3: &[f32]) -> polycone::Result<X::Output> { X::most_violated_slack(a0, a1, a2, a3) } }
    { fn f<X: polycone::structured::Structure>(a0: &X) -> std::option::Option<std::vec::Vec<f32>> { X::lower_bounds(a0) } }
    { fn f<X: polycone::structured::Structure>(a0: &X) -> bool { X::is_exact(a0) } }
    { struct Own; impl polycone::structured::Structure for Own { type Input = (); type Output = (); fn dim(self: &Self) -> usize { loop {} } fn features(self: &Self, a1: &Self::Input, a2: &Self::Output, a3: &mut polycone::structured::Psi) -> polycone::Result<()> { loop {} } fn loss(self: &Self, a1: &Self::Output, a2: &Self::Output) -> polycone::Result<f64> { loop {} } fn best(self: &Self, a1: &Self::Input, a2: &[f32]) -> polycone::Result<Self::Output> { loop {} } fn most_violated(self: &Self, a1: &Self::Input, a2: &Self::Output, a3: &[f32]) -> polycone::Result<Self::Output> { loop {} } } }
    { use polycone::structured::StructuredModel; }
    { fn f(x: polycone::structured::StructuredModel) { match x { polycone::structured::StructuredModel { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::structured::StructuredModel) -> &'s polycone::structured::StructuredParams { <polycone::structured::StructuredModel>::params(a0) } }
    { fn f<'s>(a0: &'s polycone::structured::StructuredModel) -> &'s [f32] { <polycone::structured::StructuredModel>::weights(a0) } }
    { fn f(a0: &polycone::structured::StructuredModel) -> polycone::solver::Report { <polycone::structured::StructuredModel>::report(a0) } }
    { fn f(a0: &polycone::structured::StructuredModel) -> bool { <polycone::structured::StructuredModel>::is_exact(a0) } }
    { fn f(a0: &polycone::structured::StructuredModel) -> usize { <polycone::structured::StructuredModel>::constraints(a0) } }
    { fn f<S: polycone::structured::Structure>(a0: &polycone::structured::StructuredModel, a1: &S, a2: &S::Input) -> polycone::Result<S::Output> { <polycone::structured::StructuredModel>::predict(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::structured::StructuredModel>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::structured::StructuredModel>() } }
    { use polycone::structured::StructuredParams; }
    { fn f(x: polycone::structured::StructuredParams) { match x { polycone::structured::StructuredParams { c: v0, rescaling: v1, tolerance: v2, max_passes: v3, seed: v4, .. } => { let _: f64 = v0; let _: polycone::structured::Rescaling = v1; let _: f64 = v2; let _: usize = v3; let _: u64 = v4; } } } }
    { fn f<S: polycone::structured::Structure>(a0: &polycone::structured::StructuredParams, a1: &S, a2: &[(S::Input, S::Output,)], a3: polycone::Monitor<'_>) -> polycone::Result<polycone::structured::StructuredModel> { <polycone::structured::StructuredParams>::fit(a0, a1, a2, a3) } }
    { fn f<S: polycone::structured::Structure>(a0: &polycone::structured::StructuredParams, a1: &S, a2: &[std::vec::Vec<(S::Input, S::Output,)>], a3: polycone::Monitor<'_>) -> polycone::Result<polycone::structured::StructuredModel> { <polycone::structured::StructuredParams>::fit_equivariant(a0, a1, a2, a3) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::structured::StructuredParams: std::default::Default {} fn f<'de>() where polycone::structured::StructuredParams: std::default::Default { is::<polycone::structured::StructuredParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::structured::StructuredParams>() } }
    { use polycone::structured::Tagger; }
    { fn f(x: polycone::structured::Tagger) { match x { polycone::structured::Tagger { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::structured::Tagger) -> &'s polycone::structured::TaggerParams { <polycone::structured::Tagger>::params(a0) } }
    { fn f(a0: &polycone::structured::Tagger) -> usize { <polycone::structured::Tagger>::width(a0) } }
    { fn f<'s>(a0: &'s polycone::structured::Tagger) -> &'s [std::string::String] { <polycone::structured::Tagger>::tags(a0) } }
    { fn f(a0: &polycone::structured::Tagger) -> polycone::solver::Report { <polycone::structured::Tagger>::report(a0) } }
    { fn f(a0: &polycone::structured::Tagger) -> std::option::Option<f64> { <polycone::structured::Tagger>::held_out_accuracy(a0) } }
    { fn f(a0: &polycone::structured::Tagger, a1: &(dyn polycone::Rows), a2: &[usize], a3: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<usize>> { <polycone::structured::Tagger>::predict(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::structured::Tagger) -> polycone::Result<()> { <polycone::structured::Tagger>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::structured::Tagger>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::structured::Tagger>() } }
    { use polycone::structured::TaggerParams; }
    { fn f(x: polycone::structured::TaggerParams) { match x { polycone::structured::TaggerParams { method: v0, c: v1, cones: v2, scale: v3, tolerance: v4, max_passes: v5, seed: v6, .. } => { let _: std::option::Option<polycone::Method> = v0; let _: std::option::Option<f64> = v1; let _: std::option::Option<usize> = v2; let _: polycone::Scale = v3; let _: f64 = v4; let _: usize = v5; let _: u64 = v6; } } } }
    { fn f(a0: &polycone::structured::TaggerParams) -> polycone::Result<()> { <polycone::structured::TaggerParams>::check(a0) } }
    { fn f(a0: &polycone::structured::TaggerParams, a1: &(dyn polycone::Rows), a2: &polycone::Labels, a3: &[usize], a4: polycone::Monitor<'_>) -> polycone::Result<polycone::structured::Tagger> { <polycone::structured::TaggerParams>::fit(a0, a1, a2, a3, a4) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::structured::TaggerParams: std::default::Default {} fn f<'de>() where polycone::structured::TaggerParams: std::default::Default { is::<polycone::structured::TaggerParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::structured::TaggerParams>() } }
    { use polycone::vision::Backbone; }
    { fn f(x: polycone::vision::Backbone) { match x { polycone::vision::Backbone { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::vision::Backbone) -> &'s str { <polycone::vision::Backbone>::name(a0) } }
    { fn f<'s>(a0: &'s polycone::vision::Backbone) -> &'s str { <polycone::vision::Backbone>::sha256(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { fn is<X: std::convert::From<polycone::vision::Backbone>>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Backbone>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Backbone>() } }
    { use polycone::vision::ClassScore; }
    { fn f(x: polycone::vision::ClassScore) { match x { polycone::vision::ClassScore { label: v0, boxes: v1, ap: v2, ap_11_point: v3, at_threshold: v4, .. } => { let _: std::string::String = v0; let _: usize = v1; let _: f64 = v2; let _: f64 = v3; let _: polycone::vision::Counts = v4; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::ClassScore>() } }
    { use polycone::vision::Counts; }
    { fn f(x: polycone::vision::Counts) { match x { polycone::vision::Counts { hits: v0, misses: v1, false_alarms: v2, .. } => { let _: usize = v0; let _: usize = v1; let _: usize = v2; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Counts>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Counts>() } }
    { use polycone::vision::DetectOptions; }
    { fn f(x: polycone::vision::DetectOptions) { match x { polycone::vision::DetectOptions { threshold: v0, all: v1, min_size: v2, overlap: v3, exact: v4, .. } => { let _: f64 = v0; let _: bool = v1; let _: std::option::Option<f64> = v2; let _: std::option::Option<f64> = v3; let _: bool = v4; } } } }
    { fn f() -> polycone::vision::DetectOptions { <polycone::vision::DetectOptions>::all() } }
    { fn f(a0: &polycone::vision::DetectOptions) -> polycone::Result<()> { <polycone::vision::DetectOptions>::check(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::DetectOptions>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::vision::DetectOptions: std::default::Default {} fn f<'de>() where polycone::vision::DetectOptions: std::default::Default { is::<polycone::vision::DetectOptions>() } }
    { use polycone::vision::Detection; }
    { fn f(x: polycone::vision::Detection) { match x { polycone::vision::Detection { label: v0, rect: v1, score: v2, parts: v3, .. } => { let _: std::string::String = v0; let _: polycone::vision::Rect = v1; let _: f64 = v2; let _: std::vec::Vec<(std::string::String, [f64; 2],)> = v3; } } } }
    { fn f(a0: impl std::convert::Into<std::string::String>, a1: impl std::convert::Into<polycone::vision::Rect>, a2: f64) -> polycone::vision::Detection { <polycone::vision::Detection>::new(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Detection>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Detection>() } }
    { use polycone::vision::Detector; }
    { fn f(x: polycone::vision::Detector) { match x { polycone::vision::Detector { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::vision::Detector) -> &'s polycone::vision::DetectorParams { <polycone::vision::Detector>::params(a0) } }
    { fn f<'s>(a0: &'s polycone::vision::Detector) -> &'s [polycone::vision::DetectorClass] { <polycone::vision::Detector>::classes(a0) } }
    { fn f(a0: &polycone::vision::Detector, a1: polycone::Monitor<'_>) -> polycone::Result<()> { <polycone::vision::Detector>::prepare(a0, a1) } }
    { fn f(a0: &polycone::vision::Detector, a1: &polycone::vision::Image, a2: &polycone::vision::DetectOptions, a3: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<polycone::vision::Detection>> { <polycone::vision::Detector>::detect(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::vision::Detector) -> polycone::Result<()> { <polycone::vision::Detector>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Detector>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Detector>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Detector>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Detector>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Detector>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Detector>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Detector>() } }
    { use polycone::vision::DetectorClass; }
    { fn f(x: polycone::vision::DetectorClass) { match x { polycone::vision::DetectorClass { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::vision::DetectorClass) -> &'s str { <polycone::vision::DetectorClass>::name(a0) } }
    { fn f(a0: &polycone::vision::DetectorClass) -> std::vec::Vec<([usize; 2], bool,)> { <polycone::vision::DetectorClass>::windows(a0) } }
    { fn f(a0: &polycone::vision::DetectorClass) -> f64 { <polycone::vision::DetectorClass>::min_size(a0) } }
    { fn f(a0: &polycone::vision::DetectorClass) -> f64 { <polycone::vision::DetectorClass>::overlap(a0) } }
    { fn f(a0: &polycone::vision::DetectorClass) -> f64 { <polycone::vision::DetectorClass>::c(a0) } }
    { fn f(a0: &polycone::vision::DetectorClass) -> usize { <polycone::vision::DetectorClass>::boxes(a0) } }
    { fn f(a0: &polycone::vision::DetectorClass) -> std::option::Option<f64> { <polycone::vision::DetectorClass>::held_out_ap(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::DetectorClass>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::DetectorClass>() } }
    { use polycone::vision::DetectorParams; }
    { fn f(x: polycone::vision::DetectorParams) { match x { polycone::vision::DetectorParams { method: v0, features: v1, backbone: v2, trainer: v3, transforms: v4, window: v5, cell: v6, components: v7, grouping: v8, mirror: v9, rotation: v10, scale_step: v11, steps: v12, c: v13, loss: v14, rounds: v15, overlap: v16, regression: v17, cache_mb: v18, time_limit: v19, tolerance: v20, seed: v21, .. } => { let _: polycone::Method = v0; let _: std::option::Option<polycone::vision::Features> = v1; let _: std::option::Option<polycone::vision::Backbone> = v2; let _: std::option::Option<polycone::vision::Trainer> = v3; let _: std::option::Option<polycone::vision::Transforms> = v4; let _: std::option::Option<[usize; 2]> = v5; let _: std::option::Option<usize> = v6; let _: std::option::Option<usize> = v7; let _: polycone::vision::Grouping = v8; let _: polycone::vision::Mirror = v9; let _: f64 = v10; let _: std::option::Option<f64> = v11; let _: usize = v12; let _: std::option::Option<f64> = v13; let _: polycone::solver::Loss = v14; let _: usize = v15; let _: std::option::Option<f64> = v16; let _: bool = v17; let _: usize = v18; let _: std::option::Option<f64> = v19; let _: f64 = v20; let _: u64 = v21; } } } }
    { fn f(a0: &polycone::vision::DetectorParams) -> polycone::Result<()> { <polycone::vision::DetectorParams>::check(a0) } }
    { fn f(a0: &polycone::vision::DetectorParams, a1: &[polycone::vision::Photo], a2: &(dyn polycone::vision::ImageSource), a3: polycone::Monitor<'_>) -> polycone::Result<polycone::vision::Detector> { <polycone::vision::DetectorParams>::fit(a0, a1, a2, a3) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::vision::DetectorParams: std::default::Default {} fn f<'de>() where polycone::vision::DetectorParams: std::default::Default { is::<polycone::vision::DetectorParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::vision::DetectorParams>() } }
    { use polycone::vision::Ellipse; }
    { fn f(x: polycone::vision::Ellipse) { match x { polycone::vision::Ellipse { centre: v0, radii: v1, angle: v2 } => { let _: [f64; 2] = v0; let _: [f64; 2] = v1; let _: f64 = v2; } } } }
    { fn f(a0: polycone::vision::Ellipse) -> polycone::vision::Rect { <polycone::vision::Ellipse>::bounds(a0) } }
    { fn f(a0: polycone::vision::Ellipse, a1: [f64; 2]) -> bool { <polycone::vision::Ellipse>::contains(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Ellipse>() } }
    { use polycone::vision::Embedder; }
    { fn f(x: polycone::vision::Embedder) { match x { polycone::vision::Embedder { .. } => { } } } }
    { fn f(a0: &(dyn polycone::vision::ImageSource), a1: usize, a2: u64, a3: polycone::Monitor<'_>) -> polycone::Result<polycone::vision::Embedder> { <polycone::vision::Embedder>::fisher(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::vision::Embedder) -> std::string::String { <polycone::vision::Embedder>::name(a0) } }
    { fn f<'s>(a0: &'s polycone::vision::Embedder) -> std::option::Option<&'s polycone::vision::Backbone> { <polycone::vision::Embedder>::backbone(a0) } }
    { fn f(a0: &polycone::vision::Embedder, a1: &polycone::vision::Image, a2: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<f32>> { <polycone::vision::Embedder>::embed(a0, a1, a2) } }
    { fn f(a0: &polycone::vision::Embedder) -> polycone::Result<()> { <polycone::vision::Embedder>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::convert::From<polycone::vision::Features>>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::convert::From<polycone::vision::Backbone>>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { use polycone::vision::Features; }
    { fn f(x: polycone::vision::Features) { match x { polycone::vision::Features::Hog {  } => { } polycone::vision::Features::HogLbp {  } => { } polycone::vision::Features::HogColour {  } => { } polycone::vision::Features::HogLbpColour {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::vision::Features>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::convert::From<polycone::vision::Features>>() {} fn f() { is::<polycone::vision::Embedder>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Features>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::vision::Features>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::vision::Features>() } }
    { use polycone::vision::Grouping; }
    { fn f(x: polycone::vision::Grouping) { match x { polycone::vision::Grouping::Aspect {  } => { } polycone::vision::Grouping::Appearance {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::vision::Grouping>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::vision::Grouping>() } }
    { use polycone::vision::Image; }
    { fn f(x: polycone::vision::Image) { match x { polycone::vision::Image { .. } => { } } } }
    { fn f(a0: usize, a1: usize, a2: usize, a3: &[u8]) -> polycone::Result<polycone::vision::Image> { <polycone::vision::Image>::new(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::vision::Image) -> [usize; 2] { <polycone::vision::Image>::size(a0) } }
    { fn f(a0: &polycone::vision::Image, a1: usize, a2: usize) -> [u8; 3] { <polycone::vision::Image>::pixel(a0, a1, a2) } }
    { fn f(a0: &polycone::vision::Image) -> std::vec::Vec<u8> { <polycone::vision::Image>::to_rgb(a0) } }
    { fn f(a0: &polycone::vision::Image) -> bool { <polycone::vision::Image>::is_grey(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Image>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::vision::Image>() } }
    { use polycone::vision::ImageSource; }
    { fn f<X: polycone::vision::ImageSource>(a0: &X, a1: usize) -> polycone::Result<polycone::vision::Image> { X::image(a0, a1) } }
    { struct Own; impl polycone::vision::ImageSource for Own { fn image(self: &Self, a1: usize) -> polycone::Result<polycone::vision::Image> { loop {} } } }
    { use polycone::vision::Localizer; }
    { fn f(x: polycone::vision::Localizer) { match x { polycone::vision::Localizer { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::vision::Localizer) -> &'s polycone::vision::LocalizerParams { <polycone::vision::Localizer>::params(a0) } }
    { fn f<'s>(a0: &'s polycone::vision::Localizer) -> &'s [polycone::vision::LocalizerClass] { <polycone::vision::Localizer>::classes(a0) } }
    { fn f(a0: &polycone::vision::Localizer, a1: &polycone::vision::Image, a2: &polycone::vision::DetectOptions, a3: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<polycone::vision::Detection>> { <polycone::vision::Localizer>::detect(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::vision::Localizer) -> polycone::Result<()> { <polycone::vision::Localizer>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Localizer>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Localizer>() } }
    { use polycone::vision::LocalizerClass; }
    { fn f(x: polycone::vision::LocalizerClass) { match x { polycone::vision::LocalizerClass { name: v0, c: v1, held_out_loss: v2, report: v3, .. } => { let _: std::string::String = v0; let _: f64 = v1; let _: std::option::Option<f64> = v2; let _: polycone::solver::Report = v3; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::LocalizerClass>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::LocalizerClass>() } }
    { use polycone::vision::LocalizerParams; }
    { fn f(x: polycone::vision::LocalizerParams) { match x { polycone::vision::LocalizerParams { trainer: v0, c: v1, words: v2, tolerance: v3, max_passes: v4, seed: v5, .. } => { let _: polycone::vision::Training = v0; let _: std::option::Option<f64> = v1; let _: usize = v2; let _: f64 = v3; let _: usize = v4; let _: u64 = v5; } } } }
    { fn f(a0: &polycone::vision::LocalizerParams) -> polycone::Result<()> { <polycone::vision::LocalizerParams>::check(a0) } }
    { fn f(a0: &polycone::vision::LocalizerParams, a1: &[polycone::vision::Photo], a2: &(dyn polycone::vision::ImageSource), a3: polycone::Monitor<'_>) -> polycone::Result<polycone::vision::Localizer> { <polycone::vision::LocalizerParams>::fit(a0, a1, a2, a3) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::vision::LocalizerParams: std::default::Default {} fn f<'de>() where polycone::vision::LocalizerParams: std::default::Default { is::<polycone::vision::LocalizerParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::vision::LocalizerParams>() } }
    { use polycone::vision::Mirror; }
    { fn f(x: polycone::vision::Mirror) { match x { polycone::vision::Mirror::Auto {  } => { } polycone::vision::Mirror::None {  } => { } polycone::vision::Mirror::Symmetric {  } => { } polycone::vision::Mirror::Pair {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::vision::Mirror>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::vision::Mirror>() } }
    { use polycone::vision::Object; }
    { fn f(x: polycone::vision::Object) { match x { polycone::vision::Object { label: v0, rect: v1, ignore: v2, parts: v3, ellipse: v4, area: v5, .. } => { let _: std::option::Option<std::string::String> = v0; let _: polycone::vision::Rect = v1; let _: bool = v2; let _: std::vec::Vec<(std::string::String, [f64; 2],)> = v3; let _: std::option::Option<polycone::vision::Ellipse> = v4; let _: std::option::Option<f64> = v5; } } } }
    { fn f(a0: std::option::Option<std::string::String>, a1: impl std::convert::Into<polycone::vision::Rect>) -> polycone::vision::Object { <polycone::vision::Object>::new(a0, a1) } }
    { fn f(a0: polycone::vision::Object, a1: bool) -> polycone::vision::Object { <polycone::vision::Object>::ignored(a0, a1) } }
    { fn f<'s>(a0: &'s polycone::vision::Object) -> &'s str { <polycone::vision::Object>::class(a0) } }
    { fn f(a0: &polycone::vision::Object, a1: &str) -> bool { <polycone::vision::Object>::concerns(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Object>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Object>() } }
    { use polycone::vision::Photo; }
    { fn f(x: polycone::vision::Photo) { match x { polycone::vision::Photo { name: v0, size: v1, objects: v2, .. } => { let _: std::string::String = v0; let _: [usize; 2] = v1; let _: std::vec::Vec<polycone::vision::Object> = v2; } } } }
    { fn f(a0: impl std::convert::Into<std::string::String>, a1: [usize; 2], a2: std::vec::Vec<polycone::vision::Object>) -> polycone::vision::Photo { <polycone::vision::Photo>::new(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Photo>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Photo>() } }
    { use polycone::vision::PoseClass; }
    { fn f(x: polycone::vision::PoseClass) { match x { polycone::vision::PoseClass { name: v0, parts: v1, c: v2, report: v3, .. } => { let _: std::string::String = v0; let _: std::vec::Vec<std::string::String> = v1; let _: f64 = v2; let _: polycone::solver::Report = v3; } } } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::PoseClass>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::PoseClass>() } }
    { use polycone::vision::PoseModel; }
    { fn f(x: polycone::vision::PoseModel) { match x { polycone::vision::PoseModel { .. } => { } } } }
    { fn f<'s>(a0: &'s polycone::vision::PoseModel) -> &'s polycone::vision::PoseParams { <polycone::vision::PoseModel>::params(a0) } }
    { fn f<'s>(a0: &'s polycone::vision::PoseModel) -> &'s polycone::vision::Detector { <polycone::vision::PoseModel>::detector(a0) } }
    { fn f<'s>(a0: &'s polycone::vision::PoseModel) -> &'s [polycone::vision::PoseClass] { <polycone::vision::PoseModel>::classes(a0) } }
    { fn f(a0: &polycone::vision::PoseModel, a1: &polycone::vision::Image, a2: &polycone::vision::DetectOptions, a3: polycone::Monitor<'_>) -> polycone::Result<std::vec::Vec<polycone::vision::Detection>> { <polycone::vision::PoseModel>::detect(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::vision::PoseModel) -> polycone::Result<()> { <polycone::vision::PoseModel>::validate(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::PoseModel>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::PoseModel>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::PoseModel>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::PoseModel>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::PoseModel>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::PoseModel>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::PoseModel>() } }
    { use polycone::vision::PoseParams; }
    { fn f(x: polycone::vision::PoseParams) { match x { polycone::vision::PoseParams { detector: v0, trainer: v1, method: v2, c: v3, tolerance: v4, max_passes: v5, seed: v6, .. } => { let _: polycone::vision::DetectorParams = v0; let _: polycone::vision::Training = v1; let _: polycone::Method = v2; let _: std::option::Option<f64> = v3; let _: f64 = v4; let _: usize = v5; let _: u64 = v6; } } } }
    { fn f(a0: &polycone::vision::PoseParams, a1: &[polycone::vision::Photo], a2: &(dyn polycone::vision::ImageSource), a3: polycone::Monitor<'_>) -> polycone::Result<polycone::vision::PoseModel> { <polycone::vision::PoseParams>::fit(a0, a1, a2, a3) } }
    { fn f(a0: &polycone::vision::PoseParams, a1: polycone::vision::Detector, a2: &[polycone::vision::Photo], a3: &(dyn polycone::vision::ImageSource), a4: polycone::Monitor<'_>) -> polycone::Result<polycone::vision::PoseModel> { <polycone::vision::PoseParams>::fit_parts(a0, a1, a2, a3, a4) } }
    { fn f(a0: &polycone::vision::PoseParams) -> polycone::Result<()> { <polycone::vision::PoseParams>::check(a0) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() where polycone::vision::PoseParams: std::default::Default {} fn f<'de>() where polycone::vision::PoseParams: std::default::Default { is::<polycone::vision::PoseParams>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::vision::PoseParams>() } }
    { use polycone::vision::Rect; }
    { fn f(x: polycone::vision::Rect) { match x { polycone::vision::Rect { x: v0, y: v1, w: v2, h: v3 } => { let _: f64 = v0; let _: f64 = v1; let _: f64 = v2; let _: f64 = v3; } } } }
    { fn f(a0: [f64; 2], a1: f64, a2: f64) -> polycone::vision::Rect { <polycone::vision::Rect>::around(a0, a1, a2) } }
    { fn f(a0: impl std::iter::IntoIterator<Item = [f64; 2]>) -> std::option::Option<polycone::vision::Rect> { <polycone::vision::Rect>::bounding(a0) } }
    { fn f(a0: polycone::vision::Rect) -> [f64; 2] { <polycone::vision::Rect>::centre(a0) } }
    { fn f(a0: polycone::vision::Rect) -> f64 { <polycone::vision::Rect>::area(a0) } }
    { fn f(a0: polycone::vision::Rect) -> f64 { <polycone::vision::Rect>::shorter(a0) } }
    { fn f(a0: polycone::vision::Rect, a1: polycone::vision::Rect) -> f64 { <polycone::vision::Rect>::shared(a0, a1) } }
    { fn f(a0: polycone::vision::Rect, a1: polycone::vision::Rect) -> f64 { <polycone::vision::Rect>::iou(a0, a1) } }
    { fn f(a0: polycone::vision::Rect, a1: [usize; 2]) -> polycone::vision::Rect { <polycone::vision::Rect>::clipped(a0, a1) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Rect>() } }
    { fn is<X: std::convert::From<polycone::vision::Rect>>() {} fn f() { is::<[f64; 4]>() } }
    { fn is<X: std::convert::From<[f64; 4]>>() {} fn f() { is::<polycone::vision::Rect>() } }
    { use polycone::vision::Trainer; }
    { fn f(x: polycone::vision::Trainer) { match x { polycone::vision::Trainer::Mining {  } => { } polycone::vision::Trainer::Structured {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::vision::Trainer>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::vision::Trainer>() } }
    { use polycone::vision::Training; }
    { fn f(x: polycone::vision::Training) { match x { polycone::vision::Training::Structured {  } => { } polycone::vision::Training::Binary {  } => { } _ => {} } } }
    { let _: &'static [&'static str] = <polycone::vision::Training>::NAMES; }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::cmp::Eq>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Training>() } }
    { fn is<X: std::fmt::Display>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::vision::Training>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::vision::Training>() } }
    { use polycone::vision::Transforms; }
    { fn f(x: polycone::vision::Transforms) { match x { polycone::vision::Transforms { .. } => { } } } }
    { fn f(a0: &polycone::vision::Transforms, a1: &(dyn polycone::Rows), a2: std::option::Option<[usize; 2]>) -> polycone::Result<polycone::Orbits<'static>> { <polycone::vision::Transforms>::orbits(a0, a1, a2) } }
    { fn is<X: std::marker::Send>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::marker::Sync>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::marker::Unpin>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::panic::UnwindSafe>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::panic::RefUnwindSafe>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::clone::Clone>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::marker::Copy>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::fmt::Debug>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::default::Default>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::cmp::PartialEq>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: serde::ser::Serialize>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<'de, X: serde::de::Deserialize<'de>>() {} fn f<'de>() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::str::FromStr>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::convert::TryFrom<std::string::String>>() {} fn f() { is::<polycone::vision::Transforms>() } }
    { fn is<X: std::convert::From<polycone::vision::Transforms>>() {} fn f() { is::<std::string::String>() } }
    { use polycone::vision::voc_score; }
    { fn f(a0: &[polycone::vision::Photo], a1: &[std::vec::Vec<polycone::vision::Detection>]) -> std::vec::Vec<polycone::vision::ClassScore> { polycone::vision::voc_score(a0, a1) } }
}
