use cypherflow_cypher::{
    DiagnosticKind,
    ast::{ProcedureCall, Yield},
};

use super::{Compiler, clause::Columns};
use crate::{
    Error, ErrorKind,
    error::Result,
    plan::{Call, Expr, Op},
    procedures::Procedure,
};

impl<'a> Compiler<'a> {
    /// A call of a procedure, which is `standalone` if it is the whole statement.
    pub(super) fn call(
        &mut self,
        call: &'a ProcedureCall,
        standalone: bool,
    ) -> Result<Columns<'a>> {
        let (name, span) = (&call.name, call.name.span);
        let Some(procedure) = self.procedures.and_then(|all| all.get(name.as_str())) else {
            let known = self.procedures.iter().flat_map(|all| all.iter()).map(|known| known.0);
            let known = known.collect::<Vec<_>>().join(", ");
            let message = format!("there is no procedure named `{name}`; there are ({known})");
            return Err(Error::new(ErrorKind::ProcedureNotFound, message).at(span));
        };
        let arguments = self.call_arguments(call, procedure, standalone)?;
        let outputs = procedure.signature.outputs.iter().map(|output| output.0.as_str());
        let (mut yielded, mut filter) = (Vec::new(), None);
        match &call.yields {
            Yield::Items { items, filter: test } => {
                filter = test.as_ref();
                for item in items {
                    let field = &item.field;
                    let column = outputs.clone().position(|name| name == field.as_str());
                    let column = column.ok_or_else(|| {
                        let known = outputs.clone().collect::<Vec<_>>().join(", ");
                        let message = format!("{name}() yields no `{field}`; it yields ({known})");
                        Error::invalid(DiagnosticKind::UndefinedVariable, message, field.span)
                    })?;
                    yielded.push((column, item.variable().as_str()));
                }
            }
            _ if standalone => yielded.extend(outputs.enumerate()),
            _ => {}
        }
        let first = self.layout.slots;
        let bound = yielded.iter().map(|&(_, name)| (name, self.declare(name))).collect();
        let columns = yielded.iter().map(|&(column, _)| column).collect();
        let (procedure, slots) = (procedure.clone(), first..self.layout.slots);
        self.emit(Op::Call(Box::new(Call { procedure, arguments, columns, slots, span })));
        self.unfinished.reads = true;
        self.filter(filter)?;
        Ok(bound)
    }

    fn call_arguments(
        &mut self,
        call: &'a ProcedureCall,
        procedure: &'a Procedure,
        standalone: bool,
    ) -> Result<Vec<Expr>> {
        let (name, inputs) = (&call.name, &procedure.signature.inputs);
        let arguments = match &call.arguments {
            Some(arguments) => self.exprs(arguments)?,
            None if standalone || inputs.is_empty() => {
                inputs.iter().map(|input| self.parameter(&input.0, name.span)).collect()
            }
            None => {
                let message = format!("inside a query, {name} needs its arguments in parentheses");
                return Err(Error::new(ErrorKind::ImplicitArguments, message).at(name.span));
            }
        };
        if arguments.len() != inputs.len() {
            let (wanted, given) = (inputs.len(), arguments.len());
            let message = format!("{name}() takes {wanted} arguments, not {given}");
            return Err(Error::invalid(
                DiagnosticKind::InvalidNumberOfArguments,
                message,
                name.span,
            ));
        }
        for (position, argument) in arguments.iter().enumerate() {
            let Some(value) = argument.as_constant() else { continue };
            procedure.argument(position, value.clone()).map_err(|error| {
                Error::invalid(DiagnosticKind::InvalidArgumentType, error.message(), argument.span)
            })?;
        }
        Ok(arguments)
    }
}
