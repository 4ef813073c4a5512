//! Table cases for one column.

use bulkwire_core::{Adjustments, Fault, Leniency, Limits, Rules, Spelling, Type, Value};

use crate::laws::values::{Checked, check, holds_for};

/// A target column, and the rules by which its values are read.
pub(crate) struct Target {
    ty: Type,
    limits: Limits,
    rules: Rules,
}

/// The name of a fault's variant.
fn name(fault: &Fault) -> String {
    format!("{fault:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

impl Target {
    pub(crate) fn new(ty: Type) -> Target {
        Target { ty, limits: Limits::NONE, rules: Rules::default() }
    }

    pub(crate) fn limits(self, limits: Limits) -> Target {
        Target { limits, ..self }
    }

    pub(crate) fn spelling(self, spelling: Spelling) -> Target {
        Target { rules: Rules { spelling, ..self.rules }, ..self }
    }

    pub(crate) fn leniency(self, leniency: Leniency) -> Target {
        Target { rules: Rules { leniency, ..self.rules }, ..self }
    }

    pub(crate) fn convert(&self, value: Value<'_>, from: &Type) -> Result<Checked, Fault> {
        check(value, from, &self.ty, &self.limits, &self.rules)
    }

    pub(crate) fn read(&self, text: impl AsRef<[u8]>) -> Result<Checked, Fault> {
        holds_for(text.as_ref(), &self.ty, &self.rules);
        self.convert(Value::Text(text.as_ref()), &Type::TEXT)
    }

    /// The value as printed, or the name of its fault.
    pub(crate) fn outcome(&self, value: Value<'_>, from: &Type) -> String {
        self.convert(value, from)
            .map_or_else(|fault| name(&fault), |checked| String::from_utf8(checked.printed).unwrap())
    }

    /// Each text becomes the value that is printed beside it, with these changes counted.
    #[track_caller]
    pub(crate) fn changes(&self, changes: Adjustments, cases: &[(&str, &str)]) -> &Target {
        for (text, printed) in cases {
            let found = self.read(text).map(|checked| (String::from_utf8(checked.printed).unwrap(), checked.changes));
            assert_eq!(found, Ok((printed.to_string(), changes)), "{text:?} as {}", self.ty);
        }
        self
    }

    #[track_caller]
    pub(crate) fn reads(&self, cases: &[(&str, &str)]) -> &Target {
        self.changes(Adjustments::default(), cases)
    }

    #[track_caller]
    pub(crate) fn keeps(&self, texts: &[&str]) -> &Target {
        self.reads(&texts.iter().map(|text| (*text, *text)).collect::<Vec<_>>())
    }

    /// Each text is refused as too precise, unless rounding is allowed.
    #[track_caller]
    pub(crate) fn rounds(&self, cases: &[(&str, &str)]) -> &Target {
        let rules = Rules { leniency: Leniency { round: true, ..self.rules.leniency }, ..self.rules.clone() };
        Target { ty: self.ty.clone(), limits: self.limits.clone(), rules }
            .changes(Adjustments { rounded: 1, ..Adjustments::default() }, cases);
        self.refuses("TooPrecise", &cases.iter().map(|(text, _)| *text).collect::<Vec<_>>())
    }

    #[track_caller]
    pub(crate) fn refuses(&self, fault: &str, texts: &[&str]) -> &Target {
        for text in texts {
            let found = self.read(text).map(|checked| checked.value).map_err(|fault| name(&fault));
            assert_eq!(found, Err(fault.to_owned()), "{text:?} as {}", self.ty);
        }
        self
    }
}
