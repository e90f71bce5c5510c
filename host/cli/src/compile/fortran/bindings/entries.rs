//! Writes the C function that Fortran calls for each of MPI's, with what `entry.h` offers.

use super::header::{Function, Header, Kind, Parameter};

/// The strings whose leading blanks count.
const NAMES: &[&str] = &["comm_name", "type_name", "win_name", "string"];

/// How a binding passes its arguments.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// By address, as in `mpif.h`.
    Plain,
    /// With a descriptor for each buffer.
    Descriptors,
    /// As `Plain`, but with a `TYPE(C_PTR)` that takes the address of a detached buffer.
    Detaching,
}

pub(super) fn source(header: &Header) -> String {
    let mut text = "#include \"entry.h\"\n".to_owned();
    for call in &header.calls {
        let name = call.name.to_lowercase();
        let symbols = |suffixes: &[&str]| {
            Vec::from_iter(suffixes.iter().map(|suffix| format!("{name}{suffix}_")))
        };
        let forms = match call.has(&Kind::Buffer) {
            true => vec![
                (Form::Plain, symbols(&[""])),
                (Form::Descriptors, symbols(&["_f08ts", "_fts"])),
            ],
            false if call.parameter("buffer_addr").is_some() => {
                vec![
                    (Form::Plain, symbols(&[""])),
                    (Form::Detaching, symbols(&["_f08"])),
                ]
            }
            false => vec![(Form::Plain, symbols(&["", "_f08"]))],
        };
        for (form, symbols) in forms {
            // A name that starts with `wasmpi_` is never taken for the user's.
            let own = format!("wasmpi_{}", symbols[0]);
            text += &Entry::of(call, form).definition(&own);
            text.extend(
                symbols
                    .iter()
                    .map(|symbol| format!("ALIAS({symbol}, {own});\nALIAS(p{symbol}, {own});\n")),
            );
        }
    }
    text
}

/// The parts of one entry point.
struct Entry<'a> {
    call: &'a Function,
    form: Form,
    parameters: Vec<String>,
    /// Those that follow the last argument.
    lengths: Vec<String>,
    before: Vec<String>,
    /// Steps that can fail, after which the call is not made.
    openings: Vec<String>,
    arguments: Vec<String>,
    after: Vec<String>,
}

impl<'a> Entry<'a> {
    fn of(call: &'a Function, form: Form) -> Self {
        let mut entry = Self {
            call,
            form,
            parameters: Vec::new(),
            lengths: Vec::new(),
            before: Vec::new(),
            openings: Vec::new(),
            arguments: Vec::new(),
            after: Vec::new(),
        };
        for parameter in &call.parameters {
            let (c_type, argument) = entry.convert(parameter);
            entry
                .parameters
                .push(format!("{c_type} *{}", parameter.name));
            entry.arguments.push(argument);
        }
        for (index, parameter) in call.parameters.iter().enumerate() {
            if form == Form::Descriptors && parameter.kind == Kind::Buffer {
                entry.open_section(index);
            }
        }
        if call.has_command_line {
            entry
                .arguments
                .splice(..0, ["0".to_owned(), "NULL".to_owned()]);
        }
        entry
    }

    fn definition(mut self, name: &str) -> String {
        let callee = self.call.name.replace("MPI_", "PMPI_");
        self.openings
            .push(format!("{callee}({})", self.arguments.join(", ")));
        let call = self.openings.join(" ?: ");
        let (result, call) = match self.call.result.as_str() {
            _ if self.call.has_error_code() => {
                self.parameters.push("int *ierror".to_owned());
                self.after.push("finish(ierror, code);".to_owned());
                ("void", format!("int code = {call};"))
            }
            "int" => ("void", format!("{call};")),
            result => (result, format!("return {call};")),
        };
        let parameters = [self.parameters, self.lengths].concat().join(", ");
        let body = [self.before, vec![call], self.after]
            .concat()
            .join("\n    ");
        format!("{result} {name}({parameters}) {{\n    {body}\n}}\n")
    }

    /// The type that Fortran's argument points at, and what C is given for it.
    fn convert(&mut self, parameter: &Parameter) -> (&'static str, String) {
        let Parameter {
            name, is_pointer, ..
        } = parameter;
        let as_it_is = || {
            if *is_pointer {
                format!("(void *){name}")
            } else {
                format!("*{name}")
            }
        };
        match &parameter.kind {
            Kind::Integer => ("int", self.integer(parameter).unwrap_or_else(as_it_is)),
            Kind::Logical => ("int", as_it_is()),
            Kind::Wide => ("int64_t", as_it_is()),
            Kind::Double => ("double", as_it_is()),
            Kind::Narrowed => ("int", self.widened(parameter, "MPI_Aint")),
            Kind::Handle(handle) => ("int", self.widened(parameter, handle)),
            Kind::Status | Kind::StatusAsIntegers | Kind::StatusAsType => {
                ("void", format!("(void *)status_of({name})"))
            }
            Kind::Text => ("char", self.text(parameter)),
            Kind::Buffer if self.form == Form::Descriptors => {
                ("struct descriptor", format!("address_of({name}->base)"))
            }
            Kind::Buffer => ("void", format!("address_of({name})")),
            Kind::Pointer if name == "buffer_addr" && self.form == Form::Plain => {
                ("UNUSED void", "&(void *){NULL}".to_owned())
            }
            Kind::Pointer => ("void", name.clone()),
            Kind::Value => (
                if self.call.is_narrow() {
                    "int"
                } else {
                    "MPI_Aint"
                },
                self.value(name),
            ),
            Kind::Procedure(c_type) => ("void", self.procedure(name, c_type)),
        }
    }

    /// None for one that C takes as it is.
    fn integer(&mut self, parameter: &Parameter) -> Option<String> {
        let name = &parameter.name;
        match name.as_str() {
            "index" if !parameter.is_array => self
                .after
                .push("if (!code) count_from_one(index, 1);".to_owned()),
            "array_of_indices" => {
                let step = "if (!code || code == MPI_ERR_IN_STATUS) count_from_one(array_of_indices, *outcount);";
                self.after.push(step.to_owned());
            }
            // C counts the terminator, and a length of 0 asks for the length alone.
            "buflen" | "pset_len" => {
                self.before.push(format!(
                    "int room = *{name} > 0 ? 1 + (*{name} < INT32_MAX ? *{name} : 0) : *{name};"
                ));
                let is_given = if self.call.parameter("flag").is_some() {
                    "*flag"
                } else {
                    "true"
                };
                self.after
                    .push(format!("if (!code && {is_given}) *{name} = room - 1;"));
                return Some("&room".to_owned());
            }
            _ if name.ends_with("weights") || name.ends_with("errcodes") => {
                return Some(format!("address_of({name})"));
            }
            _ => {}
        }
        None
    }

    /// A handle or an address, which has 4 bytes in Fortran and 8 in C.
    fn widened(&mut self, parameter: &Parameter, c_type: &str) -> String {
        let name = &parameter.name;
        if !parameter.is_pointer {
            return format!("({c_type})(intptr_t)*{name}");
        }
        if !parameter.is_array {
            self.before
                .push(format!("{c_type} {name}_ = ({c_type})(intptr_t)*{name};"));
            self.after
                .push(format!("*{name} = (int)(intptr_t){name}_;"));
            return format!("&{name}_");
        }
        self.before.push(format!(
            "WIDENED({c_type}, {name}_, {name}, {});",
            self.length_of(name)
        ));
        if !parameter.is_const {
            self.after.push(format!("NARROW({name}_, {name});"));
        }
        format!("{name}_")
    }

    fn length_of(&self, array: &str) -> String {
        let are_neighbors = self.call.name.contains("eighbor");
        let sendbuf = if self.form == Form::Descriptors {
            "sendbuf->base"
        } else {
            "sendbuf"
        };
        match array {
            "sendtypes" => format!(
                "address_of({sendbuf}) == MPI_IN_PLACE ? 0 : partners(*comm, {are_neighbors}, true)"
            ),
            "recvtypes" => format!("partners(*comm, {are_neighbors}, false)"),
            "array_of_datatypes" => "*max_datatypes".to_owned(),
            "array_of_info" => at_root("*count", "0"),
            _ if self.call.parameter("incount").is_some() => "*incount".to_owned(),
            _ => "*count".to_owned(),
        }
    }

    fn text(&mut self, parameter: &Parameter) -> String {
        let name = &parameter.name;
        let length = format!("{name}_length");
        self.lengths.push(format!("size_t {length}"));
        let list = |function: &str, count: &str| {
            at_root(
                &format!("(void *)wasmpi_{function}({name}, {length}{count})"),
                "NULL",
            )
        };
        let copy = match name.as_str() {
            "argv" => list("arguments", ""),
            "array_of_commands" => list("commands", ", *count"),
            "array_of_argv" => list("argument_lists", ", *count"),
            _ if parameter.is_const => format!(
                "wasmpi_trimmed({name}, {length}, {})",
                NAMES.contains(&name.as_str())
            ),
            _ => {
                self.before.push(format!("TEXT_ROOM({name}_);"));
                self.after
                    .push(format!("wasmpi_pad({name}, {length}, {name}_);"));
                return format!("{name}_");
            }
        };
        self.before.push(format!("FREED void *{name}_ = {copy};"));
        format!("{name}_")
    }

    fn value(&mut self, name: &str) -> String {
        let parameters = &self.call.parameters;
        let key = parameters
            .iter()
            .find(|parameter| parameter.name.ends_with("keyval"));
        let key = key.map(|key| format!("*{}", key.name));
        if name == "extra_state" {
            let is_procedure =
                |parameter: &&Parameter| matches!(parameter.kind, Kind::Procedure(_));
            let procedures = Vec::from_iter(
                parameters
                    .iter()
                    .filter(is_procedure)
                    .map(|parameter| parameter.name.as_str()),
            );
            let state = format!(
                "(struct callbacks){{*extra_state, extra_state, {{{}}}}}",
                procedures.join(", ")
            );
            self.before
                .push(format!("struct callbacks *callbacks = kept({state});"));
            self.after.push("if (code) free(callbacks);".to_owned());
            self.after
                .extend(key.map(|key| format!("else wasmpi_give_keyval_to_fortran({key});")));
            return "callbacks".to_owned();
        }
        let (Kind::Handle(handle), holder) = (&parameters[0].kind, &parameters[0].name) else {
            return name.to_owned();
        };
        let (kind, key) = (format!("KIND_OF(({handle})0)"), key.unwrap_or_default());
        if self.call.parameter("flag").is_none() {
            self.after.push(format!(
                "if (!code) wasmpi_attribute(lookup({kind}, *{holder}), {key})->is_integer = true;"
            ));
            return format!("(void *)(intptr_t)*{name}");
        }
        self.before.push("void *pointer;".to_owned());
        self.after.push(format!("if (!code && *flag) *{name} = wasmpi_attribute_value({kind}, *{holder}, {key}, pointer);"));
        "&pointer".to_owned()
    }

    fn procedure(&mut self, name: &str, c_type: &str) -> String {
        if name.ends_with("errhandler_fn") {
            self.after
                .push("if (!code) wasmpi_callback(ID(errhandler_))->is_fortran = true;".to_owned());
        }
        if self.call.parameter("extra_state").is_none() {
            return name.to_owned();
        }
        let role = ["comm_", "type_", "win_"]
            .iter()
            .fold(name, |name, kind| name.trim_start_matches(kind));
        format!(
            "wasmpi_relay({name}, wasmpi_{role}{})",
            if c_type.ends_with("_c") { "_c" } else { "" }
        )
    }

    /// Lets the buffer at `index` be an array section, unless only its address is wanted.
    fn open_section(&mut self, index: usize) {
        let Function {
            name: call,
            parameters,
            ..
        } = self.call;
        let buffer = &parameters[index];
        let name = &buffer.name;
        if ["_end", "ddress", "Free_mem", "Win_detach"]
            .iter()
            .any(|ending| call.ends_with(ending))
        {
            return;
        }
        // A collective's count is for one rank of many, or for both its buffers.
        let is_whole = ["buf", "buffer", "origin_addr", "result_addr"].contains(&name.as_str())
            || call.contains("sendrecv");
        let has_type = parameters
            .get(index + 2)
            .is_some_and(|third| third.kind == Kind::Handle("MPI_Datatype"));
        let keeps = self.call.keeps_buffer();
        let is_described = keeps
            && is_whole
            && has_type
            && parameters[index + 1].name.ends_with("count")
            && !call.starts_with("MPIX_Get");
        // Partitions are read one by one after the start.
        let is_requested =
            self.call.parameter("request").is_some() && self.call.parameter("partitions").is_none();
        let uses = [
            ("WRITTEN", !buffer.is_const),
            ("DESCRIBED", is_described),
            ("REQUESTED", is_requested),
            ("BLOCKED_ON", !keeps),
        ];
        let uses = uses
            .iter()
            .filter(|(_, holds)| *holds)
            .fold("0".to_owned(), |all, (name, _)| format!("{all} | {name}"));

        let section = format!("{name}_");
        let mut start = "NULL".to_owned();
        self.arguments[index] = format!("{section}.address");
        for (offset, field) in [(1, "count"), (2, "datatype")]
            .iter()
            .filter(|_| is_described)
        {
            let argument = std::mem::replace(
                &mut self.arguments[index + offset],
                format!("{section}.{field}"),
            );
            start += &format!(", {argument}");
        }
        self.before
            .push(format!("struct section {section} = {{{start}}};"));
        self.openings.push(format!(
            "wasmpi_open_section(\"{call}\", &{section}, {name}, {uses})"
        ));
        let request = if is_requested { "request_" } else { "NULL" };
        self.after.insert(
            0,
            format!("code = wasmpi_close_section(\"{call}\", &{section}, code, {request});"),
        );
    }
}

/// What a spawn is told counts only at its root, and may be anything elsewhere.
fn at_root(there: &str, elsewhere: &str) -> String {
    format!("is_spawning(*comm, *root) ? {there} : {elsewhere}")
}
