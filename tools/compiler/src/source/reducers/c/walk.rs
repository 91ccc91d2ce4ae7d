//! Finds each expression that denotes a reducer, and each variable that holds one.

use super::shape::{self, Shape};
use crate::libclang::{Cursor, Kind, Type, TypeKind};
use crate::source::lexer::Result;
use crate::source::reducers::keyword::{self, Use};
use crate::source::reducers::messages::{NESTED, PARAMETER, QUALIFIED};
use crate::source::reducers::typed_parse::TypedParse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

/// The reducers in an object.
pub enum Contents {
    Reducer {
        number: usize,
        size: u64,
    },
    /// Its own size is in bytes, and unknown if its length is a variable.
    Array {
        size: Option<u64>,
        stride: Option<u64>,
        element: Box<Contents>,
    },
    /// By their offsets.
    Fields(Vec<(i64, Contents)>),
}

pub struct Variable<'u> {
    pub cursor: Cursor<'u>,
    pub contents: Contents,
    /// The block or statement that it is local to, or for a parameter the function's body.
    pub scope: Option<Range<usize>>,
}

pub struct Lookup {
    pub number: usize,
    /// The expression points at the reducer, and `->` follows.
    pub is_pointer: bool,
}

#[derive(Default)]
pub struct Found<'u> {
    /// By their length, their first token and their order, so that the innermost come first.
    pub lookups: BTreeMap<(usize, usize, bool), Lookup>,
    /// By their names' tokens.
    pub variables: BTreeMap<usize, Variable<'u>>,
    /// From a `goto` or a `switch` to a label.
    pub jumps: Vec<(usize, usize)>,
    /// Where each name that a function declares is visible, and its type.
    pub locals: HashMap<&'u str, Vec<(Range<usize>, Type<'u>)>>,
    /// The numbers of the keywords that are known to have taken effect.
    pub seen: HashSet<usize>,
}

pub struct Walk<'u> {
    parse: &'u TypedParse<'u>,
    uses: &'u [Use],
    /// Of declarations, by where they are.
    shapes: HashMap<Option<usize>, Shape>,
    /// The innermost that can hold a declaration. None outside functions.
    scope: Option<Cursor<'u>>,
    switch: usize,
    /// No lookup can be made here, as in a static variable's initializer.
    is_constant: bool,
    pub found: Found<'u>,
}

impl<'u> Walk<'u> {
    pub fn new(parse: &'u TypedParse<'u>, uses: &'u [Use]) -> Self {
        let (shapes, found) = Default::default();
        Walk { parse, uses, shapes, scope: None, switch: 0, is_constant: true, found }
    }

    // ---- Types ----

    fn declared(&mut self, declaration: Cursor<'u>) -> Result<Shape> {
        if let Some(shape) = self.shapes.get(&declaration.offset()) {
            return Ok(shape.clone());
        }
        let shape = self.written(declaration.ty(), declaration)?;
        self.shapes.insert(declaration.offset(), shape.clone());
        Ok(shape)
    }

    /// `owner` is the declaration or the expression in which the type is written.
    fn written(&mut self, ty: Type<'u>, owner: Cursor<'u>) -> Result<Shape> {
        let inner = ty.inner().map(|it| self.written(it, owner)).transpose()?.unwrap_or_default();
        Ok(match ty.kind() {
            TypeKind::Pointer | TypeKind::Array | TypeKind::Function => inner.outer(),
            TypeKind::Typedef => self.declared(ty.declaration())?,
            TypeKind::Attributed => {
                let shape = shape::number(ty).map_or(inner.clone(), |it| inner.as_reducer(it));
                self.found.seen.extend(shape.numbers());
                shape
            }
            TypeKind::Auto => match owner.operands().pop() {
                Some(initializer) => self.expression(initializer)?.view(),
                None => inner,
            },
            TypeKind::Unknown => self.type_of(ty, owner)?,
            _ => inner,
        })
    }

    /// libclang shows the operand of `typeof` only as a child of the owner.
    fn type_of(&mut self, ty: Type<'u>, owner: Cursor<'u>) -> Result<Shape> {
        let source = self.parse.source;
        let is_operand = |it: &Cursor| {
            let start = self.parse.tokens(*it).map(|it| it.start);
            let mut around =
                start.into_iter().flat_map(|it| [Some(it), source.enclosing(it)]).flatten();
            around.any(|open| source.at(open) == "(" && source.before(open).contains("typeof"))
        };
        let Some(operand) = owner.children().into_iter().find(is_operand) else {
            return Ok(Shape::default());
        };
        let shape = match operand.kind() {
            Kind::TypeName => self.declared(operand.referenced())?,
            _ if operand.is_expression() => self.expression(operand)?,
            _ => Shape::default(),
        };
        let added = shape::levels(operand.ty())..shape::levels(ty);
        Ok(added.fold(shape, |shape, _| shape.outer()))
    }

    fn contents(&mut self, ty: Type<'u>, shape: &Shape) -> Result<Option<Contents>> {
        let ty = ty.canonical();
        if let Some(number) = shape.reducer() {
            return Ok(Some(Contents::Reducer { number, size: ty.size().unwrap_or(0) }));
        } else if let Some(element) = ty.behind(TypeKind::Array) {
            let (size, stride) = (ty.size(), element.size());
            let contents = self.contents(element, &shape.inner())?;
            return Ok(contents.map(|it| Contents::Array { size, stride, element: it.into() }));
        }
        let mut fields = vec![];
        for field in ty.fields() {
            let shape = self.declared(field)?;
            let Some(contents) = self.contents(field.ty(), &shape)? else { continue };
            // A reducer is known by its address, and nothing says which member is in use.
            if ty.declaration().kind() == Kind::Union && !fields.is_empty() {
                let message =
                    "reducers in two members of a union are not supported; put them in a struct";
                return Err(self.parse.refuse(field, message));
            }
            // A variable has no room for a flexible member.
            fields.extend(field.ty().size().map(|_| (field.field_offset(), contents)));
        }
        Ok((!fields.is_empty()).then_some(Contents::Fields(fields)))
    }

    // ---- Declarations and statements ----

    pub fn visit(&mut self, node: Cursor<'u>) -> Result<()> {
        if node.is_expression() {
            return self.value(node).map(drop);
        }
        let outer = (self.scope, self.switch, self.is_constant);
        let children = node.children();
        let here = || self.parse.token(node).unwrap_or(0);
        if node.is_declaration() {
            self.declaration(node)?;
        }
        match node.kind() {
            Kind::Function => {
                self.scope = children.last().copied().filter(|it| it.kind() == Kind::Block);
                self.is_constant = self.scope.is_none();
            }
            Kind::Variable if node.has_static_storage() => self.is_constant = true,
            Kind::Block => (self.scope, self.is_constant) = (Some(node), false),
            Kind::For => self.scope = Some(node),
            Kind::Switch => self.switch = here(),
            Kind::Case => self.found.jumps.push((self.switch, here())),
            Kind::Goto => {
                let labels = children.iter().filter_map(|it| self.parse.token(it.referenced()));
                self.found.jumps.extend(labels.map(|to| (here(), to)));
            }
            _ => {}
        }
        for child in children {
            if child.kind() == Kind::Parameter && node.kind() != Kind::Function {
                let scope = self.scope.take();
                self.visit(child)?;
                self.scope = scope;
            } else {
                self.visit(child)?;
            }
        }
        (self.scope, self.switch, self.is_constant) = outer;
        Ok(())
    }

    fn declaration(&mut self, node: Cursor<'u>) -> Result<()> {
        let (parse, source, kind) = (self.parse, self.parse.source, node.kind());
        let Some(name) = parse.token(node) else { return Ok(()) };
        let scope = self.scope.and_then(|it| parse.tokens(it));
        if !matches!(
            kind,
            Kind::Variable | Kind::Parameter | Kind::Function | Kind::Field | Kind::Typedef
        ) {
            return Ok(());
        } else if let Some(scope) = scope.as_ref().filter(|_| kind != Kind::Field) {
            self.found
                .locals
                .entry(source.at(name))
                .or_default()
                .push((name..scope.end, node.ty()));
        }
        let shape = self.declared(node)?;
        if !shape.is_plain() {
            // A second declaration has the type of the first, and so its tag.
            let head = parse.tokens(node).map_or(name, |it| it.start)..name;
            let first = self.uses.partition_point(|it| it.span.start < head.start);
            self.found.seen.extend(
                (first..self.uses.len()).take_while(|&it| self.uses[it].span.start < head.end),
            );
        }
        if shape.reducer().is_some() {
            self.check_reducer(node, &shape)?;
        }
        if !shape.is_plain() && kind != Kind::Parameter {
            keyword::check_declarator(source, name)?;
        }
        if kind == Kind::Variable {
            self.check_redeclaration(node, &shape)?;
        }
        let is_object = match kind {
            Kind::Variable => !node.is_extern() || !node.operands().is_empty(),
            Kind::Parameter => scope.is_some() && node.ty().behind(TypeKind::Array).is_none(),
            _ => false,
        };
        if is_object && let Some(contents) = self.contents(node.ty(), &shape)? {
            self.found.variables.insert(name, Variable { cursor: node, contents, scope });
        }
        Ok(())
    }

    /// To clang the types agree, but the uses of one declaration would have no lookups.
    fn check_redeclaration(&mut self, node: Cursor<'u>, shape: &Shape) -> Result<()> {
        let first = self.declared(node.first_declaration())?;
        if self.callbacks(&first) == self.callbacks(shape) {
            return Ok(());
        }
        let message = "declaring a variable again with other reducers in its type is not supported; \
                       write the same type each time";
        Err(self.parse.refuse(node, message))
    }

    /// At each level of the type, as they are spelled.
    fn callbacks(&self, shape: &Shape) -> Vec<Option<String>> {
        let spell = |it: &Use| self.parse.source.spell(it.identity.start..it.reduce.end);
        let plainly = |number: usize| spell(&self.uses[number]).replace([' ', '&', '(', ')'], "");
        Vec::from_iter(shape.each_level().map(|it| it.map(plainly)))
    }

    fn check_reducer(&mut self, node: Cursor<'u>, shape: &Shape) -> Result<()> {
        let (ty, canonical) = (node.ty(), node.ty().canonical());
        let keyword = shape.reducer().map_or(0, |it| self.uses[it].span.start);
        let is_volatile =
            canonical.is_volatile() && !shape::follows_definition(self.parse.source, keyword);
        let is_qualified = canonical.is_const() || is_volatile;
        let message = if node.kind() == Kind::Parameter {
            PARAMETER
        } else if is_qualified && ty.kind() == TypeKind::Attributed {
            QUALIFIED
        } else if self.contents(ty, &shape.view())?.is_some() {
            NESTED
        } else if ty.size().is_none() {
            "a reducer of a type with no fixed size is not supported; give it a complete type"
        } else {
            return Ok(());
        };
        Err(self.parse.refuse(node, message))
    }

    // ---- Expressions ----

    fn look_up(&mut self, node: Cursor, number: usize, is_pointer: bool) {
        if let Some(range) = self.parse.tokens(node).filter(|_| !self.is_constant) {
            let key = (range.len(), range.start, is_pointer);
            self.found.lookups.insert(key, Lookup { number, is_pointer });
        }
    }

    /// For an expression that means the view if it is a reducer.
    fn value(&mut self, node: Cursor<'u>) -> Result<Shape> {
        let shape = self.expression(node)?;
        shape.reducer().inspect(|&number| self.look_up(node, number, false));
        Ok(shape.view())
    }

    fn expression(&mut self, node: Cursor<'u>) -> Result<Shape> {
        let (kind, children) = (node.kind(), node.children());
        match (kind, &children[..]) {
            (Kind::Name, _) => return self.declared(node.referenced()),
            (Kind::Parentheses, &[inner]) => return self.expression(inner),
            (Kind::Call, &[callee, reducer]) if callee.name() == "__builtin_addressof" => {
                return Ok(self.expression(reducer)?.outer());
            }
            (Kind::StatementExpression, &[block]) => return self.statement_expression(block),
            _ => {}
        }
        let mut operands = vec![];
        for child in children {
            match child.is_expression() {
                true => operands.push((child, self.value(child)?)),
                false => self.visit(child)?,
            }
        }
        let first = operands.first().map(|it| it.1.clone()).unwrap_or_default();
        Ok(match kind {
            Kind::Member => {
                if let Some(number) = first.inner().reducer() {
                    self.look_up(operands[0].0, number, true);
                }
                let shape = self.declared(node.referenced())?;
                if self.is_temporary(node) { shape.as_value(node.ty()) } else { shape }
            }
            Kind::Cast | Kind::CompoundLiteral => self.written(node.ty(), node)?.view(),
            Kind::Binary if self.is_assignment_of_reducers(node, &operands)? => {
                let message =
                    "assigning a struct that holds a reducer is not supported; assign its members";
                return Err(self.parse.refuse(node, message));
            }
            Kind::OtherExpression if self.first_token(node) == "__builtin_va_arg" => {
                self.written(node.ty(), node)?.view()
            }
            _ if operands.iter().all(|it| it.1.is_plain()) => Shape::default(),
            _ => self.operation(node, operands)?,
        })
    }

    /// As in `f().member`, which has no views.
    fn is_temporary(&self, node: Cursor) -> bool {
        match (node.kind(), node.operands().first()) {
            (Kind::Member | Kind::Parentheses, Some(&base)) => {
                base.ty().behind(TypeKind::Pointer).is_none() && self.is_temporary(base)
            }
            // Newer releases of clang put a node around the call.
            (Kind::OtherExpression, Some(&inner)) if node.operands().len() == 1 => {
                self.is_temporary(inner)
            }
            (Kind::Call | Kind::Conditional | Kind::Binary | Kind::StatementExpression, _) => true,
            _ => false,
        }
    }

    fn first_token(&self, node: Cursor) -> &'u str {
        self.parse.token(node).map_or("", |it| self.parse.source.at(it))
    }

    fn token_after(&self, node: Cursor) -> &'u str {
        self.parse.tokens(node).map_or("", |it| self.parse.source.at(it.end))
    }

    fn is_assignment_of_reducers(
        &mut self,
        node: Cursor<'u>,
        operands: &[(Cursor, Shape)],
    ) -> Result<bool> {
        let is_record = node.ty().canonical().kind() == TypeKind::Record;
        Ok(is_record
            && operands.first().is_some_and(|it| self.token_after(it.0) == "=")
            && self.contents(node.ty(), &Shape::default())?.is_some())
    }

    fn statement_expression(&mut self, block: Cursor<'u>) -> Result<Shape> {
        let outer = self.scope.replace(block);
        let mut last = Shape::default();
        for statement in block.children() {
            last = match statement.is_expression() {
                true => self.value(statement)?,
                false => self.visit(statement).map(|()| Shape::default())?,
            };
        }
        self.scope = outer;
        Ok(last)
    }

    /// For one with an operand that leads to a reducer.
    fn operation(
        &mut self,
        node: Cursor<'u>,
        mut operands: Vec<(Cursor<'u>, Shape)>,
    ) -> Result<Shape> {
        let (first, levels) = (operands[0].clone(), shape::levels(node.ty()));
        let is_function = |it: Cursor| it.ty().canonical().kind() == TypeKind::Function;
        match (node.kind(), self.first_token(node)) {
            (Kind::Call, _) => return Ok(first.1.inner().inner().view()),
            (Kind::Subscript, _) => {
                return Ok(operands
                    .iter()
                    .map(|it| it.1.inner())
                    .find(|it| !it.is_plain())
                    .unwrap_or_default());
            }
            // `*p++` is two nodes that start alike.
            (Kind::Unary, "*") if shape::levels(first.0.ty()) > levels => {
                return Ok(first.1.inner());
            }
            (Kind::Unary, "&") if shape::levels(first.0.ty()) < levels => {
                return Ok(first.1.outer());
            }
            (Kind::OtherExpression, _) if operands.len() == 1 && is_function(first.0) => {
                return Ok(first.1.outer());
            }
            (Kind::OtherExpression, name)
                if name.contains("_atomic_") && shape::levels(first.0.ty()) > levels =>
            {
                return Ok(first.1.inner().view());
            }
            (Kind::Binary, _) if self.token_after(first.0) == "," => _ = operands.remove(0),
            (Kind::Binary, _) if self.token_after(first.0) == "=" => operands.truncate(1),
            (Kind::Conditional | Kind::Generic, _) => _ = operands.remove(0),
            (Kind::Braces, _) => operands.clear(),
            _ => {}
        }
        // What is left gives one of its operands, or is arithmetic on one.
        let is_void =
            node.ty().behind(TypeKind::Pointer).is_some_and(|it| it.spelling().ends_with("void"));
        // libclang does not say which operand of `_Generic` is chosen, so a plain one may be.
        let is_selection = node.kind() == Kind::Generic
            || node.kind() == Kind::OtherExpression
                && operands.len() == 3
                && self.first_token(node) == "__builtin_choose_expr";
        let may_be_chosen =
            |it: Cursor| is_selection && it.ty().canonical().id() == node.ty().canonical().id();
        operands.retain(|it| match is_selection {
            true => may_be_chosen(it.0),
            false => !it.1.is_plain() && shape::levels(it.0.ty()) == levels && !is_void,
        });
        if operands.windows(2).any(|it| self.callbacks(&it[0].1) != self.callbacks(&it[1].1)) {
            let message =
                "a choice between pointers to different reducers is not supported; use 'if'";
            return Err(self.parse.refuse(node, message));
        }
        Ok(operands.pop().map(|it| it.1).unwrap_or_default())
    }
}
