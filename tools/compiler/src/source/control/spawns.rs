//! Marks each form of `cilk_spawn`.
//!
//! The statement or declaration around a spawn is one task, arguments and destination included, and
//! keeps its tokens. So nothing here needs a type, and the markers change no meaning.

use super::operands::{self, Operand, Use};
use super::rewriter::Rewriter;
use crate::markers::{Form, Position, Task};
use crate::source::lexer::{Result, Source};
use crate::source::statement::{self, Kind, Statement};
use crate::source::syntax::{self, Declaration, Declarator};
use std::ops::Range;

pub fn write<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    let (source, start) = (rewriter.source, statement.span.start);
    if statement.kind == Kind::SpawnStatement {
        rewriter.out.skip(start);
        let child = &statement.children[0];
        return rewriter.task(Task::Statement, &statement.span, |it| it.owner(child));
    }
    let mut spawn = Spawn { rewriter, statement };
    let range = start..statement.span.end - 1;
    if let Some(declaration) = Declaration::parse(source, range.clone()) {
        return spawn.declare(&declaration);
    }
    let ambiguous = pointer_in_parentheses(source, range.clone());
    if let Some(declaration) = ambiguous.filter(|_| spawn.rewriter.is_in_block) {
        // This does not compile unless the name is a type's.
        spawn.rewriter.out.at(start).code(format!("(void)sizeof({} *);", source.at(start)));
        return spawn.declare(&declaration);
    }
    let range = syntax::without_parentheses(source, range);
    if source.keyword(range.start).is_some() {
        spawn.rewriter.out.skip(start);
        return spawn.discard(range.start + 1..range.end);
    }
    let parts = syntax::top_level(source, range.clone());
    let first = parts.into_iter().find(|&i| matches!(source.at(i), "=" | "?" | "," | "throw"));
    match first.filter(|&i| source.at(i) == "=") {
        Some(equals) => spawn.assign(range.start..equals, equals + 1..range.end),
        None => spawn.evaluate(range),
    }
}

/// Whether the tokens are `f(x)`, which declares `x` if `f` is a type.
fn may_declare(source: &Source, range: Range<usize>) -> bool {
    let rest = Vec::from_iter((range.start + 1..range.end).map(|i| source.at(i)));
    matches!(rest[..], ["(", _, ")"] | ["(", "*" | "&", _, ")"])
        && source.is_word(range.start)
        && source.is_word(range.end - 2)
}

/// `T (*p)[n] = …`, which could also be a call of `T`, unless that has been declared as types are.
fn pointer_in_parentheses(source: &Source, range: Range<usize>) -> Option<Declaration> {
    let (start, name) = (range.start, range.start + 3);
    let is_typedef = |name: usize| {
        let back = std::iter::successors(Some(name), |&i| source.partner(i).min(i).checked_sub(1));
        back.map(|i| source.at(i))
            .take_while(|it| !matches!(*it, ";" | "{"))
            .any(|it| it == "typedef")
    };
    let is_declared = |i| {
        source.at(i) == source.at(start)
            && (source.before(i) == "using"
                || syntax::introduces_type(source.before(i))
                || is_typedef(i))
    };
    let has_shape = source.is_word(start)
        && [1, 4].map(|i| source.at(start + i)) == ["(", ")"]
        && matches!(source.at(start + 2), "*" | "&")
        && matches!(source.at(start + 5), "[" | "(")
        && syntax::split(source, range.clone(), ",").len() == 1;
    let equals =
        syntax::top_level(source, range.clone()).into_iter().find(|&i| source.at(i) == "=");
    let declarator = Declarator { span: start + 1..range.end, name, equals };
    (has_shape && equals.is_some() && (0..start).any(is_declared))
        .then(|| Declaration { specifiers: start..start + 1, declarators: vec![declarator] })
}

/// A statement that has one or more.
struct Spawn<'r, 's> {
    rewriter: &'r mut Rewriter<'s>,
    statement: &'s Statement,
}

impl<'s> Spawn<'_, 's> {
    fn code(&mut self, code: &str) {
        self.rewriter.out.code(code);
    }

    /// Writes `range` between two pieces of code.
    fn between(&mut self, open: &str, range: &Range<usize>, close: &str) -> Result<()> {
        self.code(open);
        self.rewriter.part(self.statement, range.clone())?;
        self.code(close);
        Ok(())
    }

    fn task(&mut self, task: Task, write: impl FnOnce(&mut Spawn) -> Result<()>) -> Result<()> {
        let statement = self.statement;
        self.rewriter.out.at(statement.span.start);
        self.rewriter
            .task(task, &statement.span, |rewriter| write(&mut Spawn { rewriter, statement }))
    }

    /// `cilk_spawn expression;`
    fn discard(&mut self, operand: Range<usize>) -> Result<()> {
        let Some(form) = operands::form_of_statement(self.rewriter.source, operand.clone()) else {
            return self.task(Task::Statement, |it| it.between("", &operand, ";"));
        };
        if let Some(equals) = operands::assignment_of_call(self.rewriter.source, operand.clone()) {
            let (destination, value) = (operand.start..equals, equals + 1..operand.end);
            return self
                .assignment(destination, Position::Inside, |it| it.value(&value, Form::Assigned));
        }
        let position = if form == Form::Operator { Position::Inside } else { Position::Whole };
        self.task(Task::Expression(position), |it| {
            it.code("(void)(");
            it.call(&operand)?;
            it.code(&format!("), __caracal_called({});", form as u8));
            Ok(())
        })
    }

    /// `g(cilk_spawn f());` or `c ? cilk_spawn f() : g();`
    fn evaluate(&mut self, range: Range<usize>) -> Result<()> {
        let operands = operands::find(self.rewriter.source, range.clone(), Use::Discarded)?;
        self.task(Task::Expression(operands::position(&operands)), |it| {
            it.code("(void)(");
            it.marked(range, &operands)?;
            it.code(");");
            Ok(())
        })
    }

    /// `destination = cilk_spawn f();`
    fn assign(&mut self, destination: Range<usize>, value: Range<usize>) -> Result<()> {
        let source = self.rewriter.source;
        operands::check_destination(source, destination.clone(), value.start)?;
        if source.is_cxx() && may_declare(source, destination.clone()) {
            // This does not compile if it is a declaration, which would be taken for a temporary.
            self.rewriter.out.at(destination.start).code(format!(
                "if (0) {{ ::__caracal::anything __caracal_either({}); \
                 _Static_assert(::__caracal::is_class<__decltype(__caracal_either)>::value, \"a spawn cannot \
                 initialize a variable whose name is in parentheses; remove them\"); }} else",
                source.spell(destination.clone())
            ));
        }
        let operands = operands::find(source, value.clone(), Use::Value)?;
        self.assignment(destination, operands::position(&operands), |it| {
            it.marked(value, &operands)
        })
    }

    fn assignment(
        &mut self,
        destination: Range<usize>,
        position: Position,
        write_value: impl FnOnce(&mut Spawn) -> Result<()>,
    ) -> Result<()> {
        self.task(Task::Expression(position), |it| {
            // Under a condition, each temporary has a flag that says whether it is alive. So the
            // destination's and the operand's can change places.
            it.code("__caracal_true() ? (__caracal_assignment(), (void)(");
            if it.rewriter.source.is_cxx() {
                it.between("(__caracal_destination(),", &destination, ") =")?;
                write_value(it)?;
            } else {
                it.between("(", &destination, &format!(") = ({{ {VALUE} ="))?;
                write_value(it)?;
                it.code("; __caracal_destination(); __caracal_value; })");
            }
            it.code("), __caracal_assigned()) : (void)0;");
            Ok(())
        })
    }

    /// `T x = cilk_spawn f(), …;` becomes a declaration for each declarator.
    fn declare(&mut self, declaration: &Declaration) -> Result<()> {
        let (source, needs_braces) = (self.rewriter.source, !self.rewriter.is_in_block);
        let (specifiers, start) = (&declaration.specifiers, self.statement.span.start);
        // It defines a type, or works out the bound of an array.
        let has_effect = |i| {
            let is_bound = source
                .enclosing(i)
                .is_some_and(|it| source.at(it) == "[" && source.before(it) != "[");
            source.at(i) == "{"
                || is_bound
                    && (matches!(source.at(i), "++" | "--" | "(") || source.at(i).ends_with('='))
        };
        if declaration.declarators.len() > 1 && specifiers.clone().any(has_effect) {
            let message = "a spawn beside another variable of a new type is not supported; \
                           give the type a name in a statement of its own";
            return Err(source.diagnose(start, message));
        }
        self.rewriter.out.at(start).code(if needs_braces { "{" } else { "" });
        let may_be_operator = source.is_cxx()
            && specifiers.len() == 1
            && !syntax::is_builtin_type(source.at(start))
            && matches!(source.at(specifiers.end), "*" | "&");
        if may_be_operator {
            // In `a * b = cilk_spawn f()`, this does not compile unless `a` is a type.
            self.code(&format!("{{ typedef {} __caracal_type; }}", source.at(start)));
        }
        for declarator in &declaration.declarators {
            let span = declarator.span.clone();
            let Some(&keyword) = statement::spawns_in(source, span.clone()).first() else {
                self.between("", specifiers, "")?;
                self.between("", &span, ";")?;
                continue;
            };
            if declaration.has_static_storage(source) {
                let message = "a spawn cannot initialize a static variable; assign to it instead";
                return Err(source.diagnose(keyword, message));
            }
            let (task, operands) = initializer(source, declarator)?;
            let site = self.rewriter.begin_task(task, &(keyword..self.statement.span.end));
            self.between("", specifiers, "")?;
            self.marked(span, &operands)?;
            self.code(";");
            self.rewriter.end_task(site);
        }
        self.code(if needs_braces { "}" } else { "" });
        Ok(())
    }

    /// Writes an expression, with a marker in place of each keyword.
    fn marked(&mut self, range: Range<usize>, operands: &[Operand]) -> Result<()> {
        let mut from = range.start;
        for operand in operands {
            self.between("", &(from..operand.span.start - 1), "")?;
            self.rewriter.out.skip(operand.span.start - 1);
            if operand.is_element {
                self.code("(({");
                let span = operand.span.start..self.statement.span.end;
                let site = self.rewriter.begin_task(Task::Element, &span);
                self.rewriter.sites[site].end = site + 1;
                self.code("}),");
            }
            self.operand(operand)?;
            self.code(if operand.is_element { ")" } else { "" });
            from = operand.span.end;
        }
        self.between("", &(from..range.end), "")
    }

    fn operand(&mut self, operand: &Operand) -> Result<()> {
        let (source, span) = (self.rewriter.source, &operand.span);
        let Some(form) = operand.form else {
            let message = "this spawn runs serially, since it ends in no call of a function";
            self.rewriter.warnings.push(source.diagnose(span.start, message));
            return self.between("", span, "");
        };
        if source.is_cxx() || operand.used == Use::Value {
            return self.value(span, form);
        }
        self.code("((void)(");
        self.call(span)?;
        self.code(&format!("), __caracal_called({}))", form as u8));
        Ok(())
    }

    /// Writes an operand, with a marker after each call that is an argument of it.
    fn call(&mut self, span: &Range<usize>) -> Result<()> {
        let mut from = span.start;
        for argument in operands::calls_in_arguments(self.rewriter.source, span.clone()) {
            self.between("", &(from..argument.start), "")?;
            self.value(&argument, Form::Argument)?;
            from = argument.end;
        }
        self.between("", &(from..span.end), "")
    }

    /// Writes an expression so that a marker follows it, and its value is still the same.
    fn value(&mut self, span: &Range<usize>, form: Form) -> Result<()> {
        let (source, number) = (self.rewriter.source, form as u8);
        self.code(&match source.is_cxx() {
            // An argument may have to be a constant.
            true if form == Form::Argument => {
                format!("(__builtin_is_constant_evaluated() || __caracal_operand({number}) ? (")
            }
            true => format!("(__caracal_operand({number}) ? ("),
            // No call from before the expression may be taken for one in it.
            false => format!("({{ {VALUE} = (__caracal_called({}),", Form::Argument as u8),
        });
        if form == Form::Argument {
            self.between("", span, "")?
        } else {
            self.call(span)?
        }
        if !source.is_cxx() {
            self.code(&format!("); __caracal_called({number}); __caracal_value; }})"));
            return Ok(());
        }
        // A lambda cannot be written twice.
        let has_captures = span.clone().any(|i| source.at(i) == "]");
        let is_body = |i| {
            source.at(i) == "{"
                && (statement::is_block(source, i) || has_captures && source.at(i + 1) == "}")
        };
        if span.clone().any(is_body) {
            self.rewriter.out.system_code(") : throw)");
            return Ok(());
        }
        let complex = "::__caracal::complex<typename ::__caracal::bare<__decltype((";
        self.between(&format!(") : __builtin_choose_expr({complex}"), span, "))>::type>::is,")?;
        self.between(complex, span, "))>::type>::zero,")?;
        self.rewriter.out.system_code("throw))");
        Ok(())
    }
}

const VALUE: &str = "__attribute__((nodebug)) __auto_type __caracal_value";

/// The spawns of a declarator, and the task that they make of it.
fn initializer(source: &Source, declarator: &Declarator) -> Result<(Task, Vec<Operand>)> {
    let span = declarator.span.clone();
    let value = declarator.equals.map_or(source.partner(span.end - 1), |it| it + 1)..span.end;
    let first = statement::spawns_in(source, span.clone())[0];
    let is_bracketed = |by| source.at(value.start) == by && source.after(value.start) == value.end;
    if first < value.start || value.start <= declarator.name {
        return Err(operands::misplaced(source, first));
    } else if is_bracketed("{") {
        let elements = operands::elements(source, value.start)?;
        let is_last =
            |it: &Operand| (it.span.end..span.end).all(|i| matches!(source.at(i), ")" | "}" | ","));
        let ends_with_only_spawn = matches!(&elements[..], [only] if is_last(only));
        return Ok((Task::List { ends_with_only_spawn }, elements));
    }
    let operands = match declarator.equals {
        None if is_bracketed("(") => operands::argument(source, value.start)?,
        _ => operands::find(source, value, Use::Value)?,
    };
    Ok((Task::Declaration(operands::position(&operands)), operands))
}
