//! What a statement may touch and where it may jump, so that the program has no race.

#[derive(Clone)]
pub struct Context {
    /// Expressions that keep their value until the innermost owner of spawns has synced.
    pub lasting: Vec<String>,
    /// Others that only this strand may read: they change, or die with a plain block.
    pub passing: Vec<String>,
    /// The variables that this strand may write.
    pub variables: Vec<String>,
    pub reducers: Vec<String>,
    /// Whether `events` still names the global reducer.
    pub sees_events: bool,
    /// The statements that may leave from here.
    pub jumps: Vec<String>,
    /// Whether events count, as an expression.
    pub loud: &'static str,
    /// Which of the program's slots the innermost owner's children fill.
    pub slots: usize,
    /// Whether this is that owner's outermost block.
    pub is_outermost: bool,
    /// A `try` with a sync in it, and a scope with an `alloca`, wait for earlier children too.
    pub may_sync: bool,
    pub may_alloca: bool,
    /// How often a statement here may run in one run of that owner, and of the function.
    pub turns: u64,
    pub weight: u64,
    pub depth: u32,
}

impl Context {
    pub fn of_function() -> Context {
        Context {
            lasting: vec!["a".into()],
            passing: vec![],
            variables: vec!["b".into()],
            reducers: vec![],
            sees_events: true,
            jumps: vec!["return VALUE;".into()],
            loud: "loud",
            slots: 0,
            is_outermost: true,
            may_sync: true,
            may_alloca: true,
            turns: 1,
            weight: 1,
            depth: 0,
        }
    }

    pub fn readable(&self) -> Vec<&String> {
        self.lasting.iter().chain(&self.passing).chain(&self.variables).collect()
    }

    pub fn declare(&mut self, constant: String) {
        if self.is_outermost { &mut self.lasting } else { &mut self.passing }.push(constant);
    }

    /// For a declaration of a name that may be in use.
    pub fn hide(&mut self, name: &str) {
        self.sees_events &= name != "events";
        for all in [&mut self.lasting, &mut self.passing, &mut self.variables, &mut self.reducers] {
            all.retain(|it| it.split('.').next() != Some(name));
        }
    }

    /// An expression that changes no variable.
    pub fn read_only(&self) -> Context {
        let mut inner = self.clone();
        inner.passing.append(&mut inner.variables);
        inner
    }

    /// A plain block, which runs up to `turns` times.
    pub fn block(&self, turns: u64) -> Context {
        let (turns, weight) = (self.turns * turns, self.weight * turns);
        Context { is_outermost: false, turns, weight, depth: self.depth + 1, ..self.clone() }
    }

    /// A scope or a `try`, whose children end before anything outside it does.
    pub fn scope(&self) -> Context {
        let mut inner = Context { is_outermost: true, turns: 1, ..self.block(1) };
        inner.lasting.append(&mut inner.passing);
        inner
    }

    /// The body of a `cilk_for`, during which the parent changes nothing.
    pub fn iteration(&self, count: u64) -> Context {
        let mut inner = Context { jumps: vec!["continue;".into()], ..self.scope() };
        inner.weight *= count.max(1);
        inner.lasting.append(&mut inner.variables);
        inner
    }

    /// A spawned block or lambda.
    pub fn child(&self) -> Context {
        Context { lasting: self.lasting.clone(), variables: vec![], jumps: vec![], ..self.scope() }
    }

    /// Code that may or may not run, because a child before it throws, and so must leave no trace.
    pub fn quiet(&self) -> Context {
        Context { loud: "0", variables: vec![], reducers: vec![], jumps: vec![], ..self.clone() }
    }

    pub fn with_jumps(mut self, jumps: &[&str]) -> Context {
        self.jumps.extend(jumps.iter().map(ToString::to_string));
        self
    }
}
