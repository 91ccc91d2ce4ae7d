//! Visits every expression, in instantiations too, and finds what takes each that is a reducer.

use super::initializers::Initializers;
use super::types::{self, Types};
use super::uses::{Edit, Fate, Uses, Wrap};
use crate::libclang::{Cursor, Kind, TypeKind};
use crate::source::reducers::typed_parse::{Options, TypedParse};
use crate::source::syntax;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// Where the walk is.
#[derive(Clone, Copy, Default)]
pub struct Context<'u> {
    /// The innermost function or lambda.
    pub function: Option<Cursor<'u>>,
    /// The instantiation that this is part of.
    pub instance: Option<usize>,
    /// The same if the template is the user's, and also if it is a class or a variable.
    pub own_instance: Option<usize>,
    /// In a class or a variable that is instantiated, whoever wrote its template.
    pub is_in_instance_of_data: bool,
    /// In a lambda or a local class, which anything may run.
    pub is_nested: bool,
    /// Among statements, and not in a signature, a constraint or a default.
    pub is_in_body: bool,
    /// A lambda here can have a default capture.
    pub may_capture: bool,
}

pub struct Walk<'u> {
    pub parse: &'u TypedParse<'u>,
    pub types: Types,
    pub options: &'u Options<'u>,
    pub uses: Uses,
    pub initializers: Initializers,
    pub context: Context<'u>,
    /// The tokens at which the typed parse has errors.
    pub errors: BTreeSet<usize>,
    /// The variables and classes from templates that have been visited.
    visited: HashSet<usize>,
    /// Each dependent `e` of an `e.member` that is not among statements.
    bases: Vec<Range<usize>>,
    has_class_view: bool,
    /// The user has specialised a template for a reducer, so any of theirs may tell it from its view.
    pub has_specialisation: bool,
    /// The user's functions that are no templates, by name.
    pub functions: HashMap<String, Vec<Cursor<'u>>>,
    /// For each reducer that is passed to a template: the callee, the parameter and the argument.
    pub passed: Vec<(Cursor<'u>, usize, Cursor<'u>)>,
}

impl<'u> Walk<'u> {
    pub fn new(
        parse: &'u TypedParse<'u>,
        errors: BTreeSet<usize>,
        options: &'u Options<'u>,
    ) -> Self {
        let (types, uses, initializers, context, visited, bases, functions, passed) =
            Default::default();
        Walk {
            parse,
            types,
            options,
            uses,
            initializers,
            context,
            errors,
            visited,
            bases,
            has_class_view: false,
            has_specialisation: false,
            functions,
            passed,
        }
    }

    /// For what is at file scope, or an instantiated function.
    pub fn declaration(&mut self, node: Cursor<'u>) {
        let instance = node.template().filter(|_| node.is_function()).map(|_| node.id());
        let own_instance = instance.filter(|_| !self.parse.is_in_system_header(node));
        self.context = Context { instance, own_instance, ..Context::default() };
        if let Some(instance) = instance {
            self.uses.instantiated.insert(instance);
            let result = node.ty().behind(TypeKind::Function);
            let gives_reducers = own_instance.is_some()
                && result
                    .is_some_and(|it| !self.types.is_reducer(it) && types::mentions_reducer(it));
            if gives_reducers || self.has_keyword(node) {
                self.uses.need_reducers.insert(instance);
            }
        }
        self.visit(node, node);
    }

    pub fn finish(mut self) -> Uses {
        // A test for a member is resolved out of our sight, and must find the view's.
        for base in std::mem::take(&mut self.bases).into_iter().filter(|_| self.has_class_view) {
            self.uses.note(base, Fate::Viewed);
        }
        self.settle_initializers();
        self.uses.settle(self.parse.source);
        self.check_rivals();
        self.uses.has_class_view = self.has_class_view;
        self.uses
    }

    /// Cilk's, or a coroutine's, which any strand may resume.
    pub fn has_keyword(&self, function: Cursor) -> bool {
        let source = self.parse.source;
        // To clang 16, a generic lambda that is instantiated in a template ends before its body.
        let parts = [function].into_iter().chain(function.children().pop());
        parts.filter_map(|it| self.parse.tokens(it)).flatten().any(|i| {
            source.keyword(i).is_some()
                || matches!(source.at(i), "co_await" | "co_yield" | "co_return")
        })
    }

    pub fn visit(&mut self, node: Cursor<'u>, parent: Cursor<'u>) {
        if node.is_expression() && self.types.is_reducer(node.ty()) {
            self.reducer(node, parent);
        } else {
            self.note_value(node);
            self.visit_children(node);
        }
    }

    fn visit_children(&mut self, node: Cursor<'u>) {
        let outer = self.context;
        match node.kind() {
            _ if node.is_function() || node.kind() == Kind::Lambda => {
                let is_nested = outer.function.is_some();
                self.context =
                    Context { function: Some(node), is_nested, is_in_body: false, ..outer };
                self.context.may_capture |= node.kind() == Kind::Constructor;
            }
            // clang has written the body of a function that is `= default`.
            Kind::Block
                if self.parse.token(node).is_some_and(|it| self.parse.source.at(it) != "{")
                    && outer.function.is_some_and(|it| it.kind() != Kind::Lambda) =>
            {
                return;
            }
            Kind::Block => (self.context.is_in_body, self.context.may_capture) = (true, true),
            Kind::Field => self.context.may_capture = true,
            Kind::Parameter => self.context.may_capture = false,
            Kind::Braces => self.note_elements(node),
            Kind::Call => self.note_call(node),
            Kind::New if outer.instance.is_some() && !self.parse.is_in_system_header(node) => {
                self.note_escape(types::mentions_reducer(node.ty()))
            }
            // As in `is_same<T, Sum>`.
            Kind::TypeName if outer.instance.is_some() && self.types.is_reducer(node.ty()) => {
                let (name, owner) = (node.referenced(), node.referenced().owner());
                let is_fixed = !owner.is_function() && owner.template().is_none();
                self.note_escape(name.kind() == Kind::Typedef && is_fixed);
            }
            Kind::Requires => self.context.is_in_body = false,
            _ => {}
        }
        self.check(node);
        self.visit_instance(node);
        let children = node.children();
        for &child in &children {
            self.visit(child, node);
        }
        if let Some(&first) = children.iter().find(|it| it.is_expression()) {
            self.member_access(node, first);
        }
        if !self.errors.is_empty() {
            self.guess_at_error(node, &children);
        }
        self.context = outer;
    }

    /// libclang lists no instantiated variable, and no instantiated initializer of a member.
    fn visit_instance(&mut self, node: Cursor<'u>) {
        let (key, parts) = match node.kind() {
            Kind::Name | Kind::Member => {
                let variable = node.referenced();
                let is_instance = match variable.kind() {
                    Kind::OtherDeclaration => true,
                    Kind::Variable => {
                        variable.owner().template().is_some() && !variable.owner().is_function()
                    }
                    _ => false,
                };
                if !is_instance {
                    return;
                }
                (variable, vec![variable])
            }
            Kind::Call | Kind::Braces if node.ty().canonical().kind() == TypeKind::Record => {
                let class = node.ty().canonical().declaration();
                if class.template().is_none() || self.visited.contains(&class.id()) {
                    return;
                }
                (class, node.ty().fields())
            }
            _ => return,
        };
        if self.visited.insert(key.id()) && !self.parse.is_in_prelude(key) {
            let outer = std::mem::take(&mut self.context);
            self.context.is_in_instance_of_data = true;
            self.context.own_instance = (!self.parse.is_in_system_header(key)).then(|| key.id());
            parts.into_iter().for_each(|it| self.visit_children(it));
            self.context = outer;
        }
    }

    /// For `p->member`, `p->*member` and `e.member`.
    fn member_access(&mut self, node: Cursor<'u>, mut base: Cursor<'u>) {
        if !matches!(node.kind(), Kind::Member | Kind::Binary) {
            return;
        }
        // Through the conversion to the view's class.
        while let (Kind::OtherExpression, false) =
            (base.kind(), self.types.points_at_reducer(base.ty()))
        {
            let [inner] = base.operands()[..] else { break };
            base = inner;
        }
        let is_pointer = self.types.points_at_reducer(base.ty());
        if !is_pointer && (self.context.is_in_body || !types::is_unknown(base.ty())) {
            return;
        }
        let source = self.parse.source;
        let Some(mut place) = self.parse.tokens(base) else { return };
        // A call of `operator->` may end with the arrow.
        place.end -= usize::from(source.before(place.end) == "->");
        match (source.at(place.end), source.at(place.end + 1)) {
            (_, "~") => {}
            ("->" | "->*", _) if is_pointer => {
                self.note_escape(false);
                self.uses.edits.insert(Edit::new(place, Wrap::Arrow));
            }
            (".", _) if !source.file(place.start).is_system => self.bases.push(place),
            _ => {}
        }
    }

    /// An instantiation loses a statement that has an error. So the operands there are wrapped in
    /// the template, which does no harm to any that is no reducer.
    fn guess_at_error(&mut self, node: Cursor<'u>, children: &[Cursor<'u>]) {
        use Kind::*;
        let is_operation = matches!(
            node.kind(),
            Member | Unary | Binary | Subscript | Conditional | Cast | Assembly
        );
        let Some(whole) = self.parse.tokens(node).filter(|_| is_operation) else { return };
        if self.errors.range(whole.clone()).next().is_none()
            || self.parse.source.at(whole.start) == "&"
        {
            return;
        }
        for &child in children {
            if matches!(child.kind(), Name | Member | Call | Parentheses | Unary | Subscript)
                && types::is_unknown(child.ty())
                && let Some(place) = self.parse.tokens(child)
            {
                self.uses.note(place, Fate::Unresolved);
            }
        }
    }

    /// A template of the user's may hand a reducer's type to another, with no argument of it.
    fn note_call(&mut self, call: Cursor) {
        let callee = call.referenced();
        if let Some(instance) = self
            .context
            .instance
            .filter(|_| callee.is_function() && !self.parse.is_in_system_header(callee))
        {
            self.uses.calls.push((instance, callee.id()));
        }
    }

    /// Any use in a lambda may be another strand's.
    pub fn note_escape(&mut self, escapes: bool) {
        let instance = self.context.instance.filter(|_| escapes || self.context.is_nested);
        self.uses.need_reducers.extend(instance);
    }

    /// Gives the expression that makes the reducer, inside those that only pass it on.
    fn core(&mut self, node: Cursor<'u>, inner_places: &mut Vec<Range<usize>>) -> Vec<Cursor<'u>> {
        let operands = node.operands();
        let passed_on = match (node.kind(), &operands[..]) {
            (Kind::OtherExpression | Kind::Parentheses | Kind::Braces, [_]) => 0,
            (Kind::Conditional, [_, _, _]) => 1,
            // libclang shows a class that is passed to `...` as a comma.
            (Kind::Binary, [_, _]) if !self.is_comma(node) => 1,
            _ => return vec![node],
        };
        if !operands[passed_on..].iter().all(|it| self.types.is_reducer(it.ty())) {
            return vec![node];
        }
        operands[..passed_on].iter().for_each(|&it| self.visit(it, node));
        inner_places.extend(operands[passed_on..].iter().filter_map(|&it| self.parse.tokens(it)));
        operands[passed_on..].iter().flat_map(|&it| self.core(it, inner_places)).collect()
    }

    pub fn is_comma(&self, node: Cursor) -> bool {
        let ends = Vec::from_iter(node.operands().into_iter().map(|it| self.parse.tokens(it)));
        matches!(&ends[..], [Some(left), Some(right)]
            if left.end < right.start && self.parse.source.at(left.end) == ",")
    }

    fn is_built(&self, node: Cursor) -> bool {
        match node.kind() {
            // A copy that may be elided refers to nothing, and has no child for a callee.
            Kind::Call => {
                node.referenced().kind() == Kind::Constructor
                    || !node.referenced().is_declaration()
                        && node.operands().len() == node.arguments().len()
            }
            Kind::Braces => true,
            // `Sum(1)`
            Kind::Cast => self.parse.token(node).is_some_and(|it| {
                !self.parse.source.at(it).ends_with("_cast") && self.parse.source.at(it) != "("
            }),
            _ => false,
        }
    }

    fn reducer(&mut self, node: Cursor<'u>, parent: Cursor<'u>) {
        self.has_class_view |= types::view_of(node.ty()).kind() == TypeKind::Record;
        let mut inner_places = vec![];
        let cores = self.core(node, &mut inner_places);
        let is_built = cores.iter().all(|&it| self.is_built(it));
        for core in cores {
            if !self.is_built(core) || core.kind() != Kind::Call {
                self.visit_children(core);
                continue;
            }
            self.note_arguments(core);
            for argument in core.operands() {
                match self.types.is_reducer(argument.ty()) {
                    true => self.copied(argument, parent),
                    false => self.visit(argument, core),
                }
            }
        }
        let Some(place) = self.place(node).filter(|_| !is_built) else { return };
        for inner in inner_places.into_iter().filter(|it| *it != place) {
            self.uses.note(inner, Fate::Kept);
        }
        // What a library reaches through a pointer it has built itself, or has been seen to keep.
        let source = self.parse.source;
        let is_own = source.at(place.start) == "*" && source.file(place.start).is_system;
        let outer = self.context;
        self.context.instance = outer.instance.filter(|_| !is_own);
        let fate = match self.is_only_named(&place) || self.converts_on_return(node, &place) {
            true => Some(Fate::Kept),
            false => self
                .fate(node, parent, &place)
                .inspect(|&it| self.note_escape(matches!(it, Fate::Kept | Fate::Bound))),
        };
        self.context = outer;
        self.note_escape(false);
        fate.inspect(|&it| self.uses.note(place, it));
    }

    /// For a reducer from which another is built, for `taker`.
    fn copied(&mut self, argument: Cursor<'u>, taker: Cursor<'u>) {
        let mut inner_places = vec![];
        let cores = self.core(argument, &mut inner_places);
        if cores.iter().all(|&it| self.is_built(it)) {
            return cores.into_iter().for_each(|it| self.reducer(it, taker));
        }
        cores.into_iter().for_each(|it| self.visit_children(it));
        self.note_escape(false);
        if let Some(place) = self.place(argument) {
            let fate = self.fate_of_copy(taker, &place);
            self.uses.note(place, fate);
        }
    }

    /// None for what a range-based loop does by itself, or a condition that declares a variable.
    fn place(&self, node: Cursor) -> Option<Range<usize>> {
        let is_declaration = |at| self.parse.token(node.referenced()) == Some(at);
        self.parse
            .tokens(node)
            .filter(|it| self.parse.source.at(it.start) != ":" && !is_declaration(it.start))
    }

    /// As in `decltype(r)`. In a signature, a wrap would also have to be in every redeclaration.
    fn is_only_named(&self, place: &Range<usize>) -> bool {
        let source = self.parse.source;
        let is_operand_of_type =
            |open: usize| source.at(open) == "(" && syntax::is_type_operator(source.before(open));
        let mut around =
            std::iter::successors(source.enclosing(place.start), |&i| source.enclosing(i));
        is_operand_of_type(place.start)
            || is_operand_of_type(place.start.wrapping_sub(1)) && source.at(place.end) == ")"
            || !self.context.is_in_body
                && self.context.instance.is_some()
                && source.at(place.end) != "."
                && around.any(is_operand_of_type)
    }
}
