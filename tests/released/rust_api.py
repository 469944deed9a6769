"""Writes a Rust program that uses every public item of a release, from rustdoc's JSON. See README.md."""

import json
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

CRATES = ["polycone", "polycone_learn", "polycone_vision", "polycone_io"]
#: Traits that stable Rust cannot name.
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin", "TrivialClone"}
HEADER = """//! Uses every public item of the last release, so it compiles only while each is there with its types.
//! `tests/released/rust_api.py` writes it. Never edit it to make a change pass.
#![cfg(feature = "hub")]
#![allow(warnings, clippy::all)]
"""


class Unnameable(Exception):
    """A type that the public API passes about, and does not export."""


def only(variant):
    """The name and content of one of rustdoc's enumerations."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))


def joined(parts, before="", after=""):
    parts = list(parts)
    return before + ", ".join(parts) + after if parts else ""


class Api:
    """The items that can be reached from `polycone`, and the path to each."""

    def __init__(self, folder):
        self.crates = {name: json.loads((folder / f"{name}.json").read_text()) for name in CRATES}
        self.definitions = {}
        for name, crate in self.crates.items():
            for key, entry in crate["paths"].items():
                if entry["crate_id"] == 0 and key in crate["index"]:
                    self.definitions[tuple(entry["path"])] = (name, crate["index"][key])
        self.items = []
        self.public_paths = {}
        root = self.crates["polycone"]
        self.walk(root["index"][str(root["root"])], "polycone")

    def defining_path(self, crate, item_id):
        return tuple(self.crates[crate]["paths"][str(item_id)]["path"])

    def walk(self, module, prefix):
        for item_id in module["inner"]["module"]["items"]:
            item = self.crates["polycone"]["index"][str(item_id)]
            kind, content = only(item["inner"])
            if kind == "module":
                self.walk(item, f"{prefix}::{item['name']}")
                continue
            name, target = (content["name"], content["id"]) if kind == "use" else (item["name"], item_id)
            if str(target) not in self.crates["polycone"]["paths"]:
                continue  # It is hidden from the documentation.
            defining = self.defining_path("polycone", target)
            self.public_paths.setdefault(defining, f"{prefix}::{name}")
            self.items.append((f"{prefix}::{name}", *self.definitions[defining]))


class Writer:
    """Spells one crate's types by their public paths."""

    def __init__(self, api, crate):
        self.api = api
        self.crate = crate
        self.self_type = "Self"

    def item(self, item_id):
        return self.api.crates[self.crate]["index"][str(item_id)]

    def path(self, path):
        defining = self.api.defining_path(self.crate, path["id"])
        if defining in self.api.public_paths:
            name = self.api.public_paths[defining]
        elif defining[0] in ("core", "alloc", "std") and defining[-1] not in UNSTABLE_TRAITS:
            name = f"std::{defining[1]}::{defining[-1]}"
        elif defining[0].startswith("serde"):
            name = f"serde::{defining[1]}::{defining[-1]}"
        else:
            raise Unnameable("::".join(defining))
        return name + self.arguments(path["args"])

    def arguments(self, arguments):
        if arguments is None:
            return ""
        kind, content = only(arguments)
        if kind == "parenthesized":
            return f"({joined(map(self.type, content['inputs']))}){self.returns(content['output'])}"
        values = [value if form == "lifetime" else self.type(value) for form, value in map(only, content["args"])]
        bindings = [f"{c['name']} = {self.type(c['binding']['equality']['type'])}" for c in content["constraints"]]
        return joined(values + bindings, "<", ">")

    def returns(self, output):
        return "" if output is None else f" -> {self.type(output)}"

    def bounds(self, bounds):
        def bound(form, content):
            if form == "outlives":
                return content
            return "?" * (content["modifier"] == "maybe") + self.path(content["trait"])

        return " + ".join(bound(*only(each)) for each in bounds if "use" not in each)

    def type(self, described):
        kind, content = only(described)
        match kind:
            case "primitive":
                return content
            case "generic":
                return self.self_type if content == "Self" else content
            case "resolved_path":
                return self.path(content)
            case "borrowed_ref":
                target = self.type(content["type"])
                target = f"({target})" if "dyn_trait" in content["type"] else target
                return f"&{content['lifetime'] or ''} {'mut ' * content['is_mutable']}{target}".replace("& ", "&")
            case "slice":
                return f"[{self.type(content)}]"
            case "array":
                return f"[{self.type(content['type'])}; {content['len']}]"
            case "tuple":
                return f"({joined(map(self.type, content), after=',')})"
            case "impl_trait":
                return f"impl {self.bounds(content)}"
            case "dyn_trait":
                traits = [self.path(each["trait"]) for each in content["traits"]]
                return "dyn " + " + ".join(traits + [content["lifetime"]] * bool(content["lifetime"]))
            case "qualified_path":
                return f"{self.type(content['self_type'])}::{content['name']}"
        raise NotImplementedError(kind)

    def generics(self, *scopes):
        """The parameters of an implementation and of its function, and their `where` clause."""
        lifetimes = []
        types = []
        clauses = []
        for scope in scopes:
            for parameter in scope["params"]:
                kind, content = only(parameter["kind"])
                if kind == "lifetime":
                    lifetimes.append(parameter["name"])
                elif not content["is_synthetic"]:
                    types.append(f"{parameter['name']}: {self.bounds(content['bounds'])}")
            for _, clause in map(only, scope["where_predicates"]):
                clauses.append(f"{self.type(clause['type'])}: {self.bounds(clause['bounds'])}")
        return joined(lifetimes + types, "<", ">"), joined(clauses, " where ")

    def signature(self, name, function, *outer, keep_self=False):
        parameters, where = self.generics(*outer, function["generics"])
        inputs = [
            f"{'self' if keep_self and own == 'self' else f'a{k}'}: {self.type(described)}"
            for k, (own, described) in enumerate(function["sig"]["inputs"])
        ]
        return f"fn {name}{parameters}({joined(inputs)}){self.returns(function['sig']['output'])}{where}"

    def call(self, target, function, *outer):
        """A function of the released signature, which calls today's."""
        inputs = function["sig"]["inputs"]
        arguments = joined(f"a{k}" for k in range(len(inputs)))
        try:
            signature = self.signature("f", function, *outer)
        except Unnameable:
            return f"let _ = {target};".replace("'a", "'_")
        if '"impl_trait"' in json.dumps(function["sig"]["output"]):
            bounds = self.bounds(function["sig"]["output"]["impl_trait"])
            parameters, _ = self.generics(*outer, function["generics"])
            check = f"fn is{parameters}(_: impl {bounds}) {{}}"
            return f"{signature.split(' -> impl')[0]} {{ {check} is({target}({arguments})) }}"
        # An elided lifetime in the result is that of `self`, which is here an argument like any other.
        if inputs and inputs[0][0] == "self" and "borrowed_ref" in inputs[0][1]:
            head, arrow, result = signature.rpartition(") -> ")
            if arrow and inputs[0][1]["borrowed_ref"]["lifetime"] is None and ("&" in result or "'_" in result):
                head = head.replace("a0: &", "a0: &'s ", 1).replace("fn f<", "fn f<'s, ").replace("fn f(", "fn f<'s>(")
                result = result.replace("&'", "@").replace("&", "&'s ").replace("@", "&'").replace("'_", "'s")
                signature = head + arrow + result
        return f"{signature} {{ {target}({arguments}) }}"

    def trait_check(self, block):
        """Asks the compiler to prove that the type still has the trait."""
        parameters, where = self.generics(block["generics"])
        names = [parameter["name"] for parameter in block["generics"]["params"]]
        declared = joined([parameters[1:-1]] * bool(parameters) + [f"X: {self.path(block['trait'])}"], "<", ">")
        types = [name for name in names if not name.startswith("'")] + [self.self_type]
        check = f"fn is{declared}(){where} {{}} fn f{parameters}(){where} {{ is::<{joined(types)}>() }}"
        return check.replace("'_", "'static")

    def implementation(self, block):
        if block["blanket_impl"] is not None or block["is_negative"]:
            return
        with suppress(Unnameable):
            self.self_type = self.type(block["for"])
            if block["trait"] is not None:
                yield self.trait_check(block)
                return
            for member in map(self.item, block["items"]):
                kind, content = only(member["inner"])
                target = f"<{self.self_type}>::{member['name']}"
                if kind == "function":
                    yield self.call(target, content, block["generics"])
                else:
                    yield f"let _: {self.type(content['type'])} = {target};"

    def match_arm(self, path, item):
        """Takes a structure or a variant apart. Unless it said that it may grow, it must have no other field."""
        form, content = only(only(item["inner"])[1]["kind"])
        field_ids = content if form == "tuple" else content["fields"] if content else []
        has_hidden_fields = None in field_ids or isinstance(content, dict) and content["has_stripped_fields"]
        fields = [self.item(field_id) for field_id in field_ids if field_id is not None]
        pattern = [f"{field['name']}: v{k}" for k, field in enumerate(fields)]
        if has_hidden_fields or may_grow(item):
            pattern.append("..")
        checks = ""
        for k, field in enumerate(fields):
            with suppress(Unnameable):
                checks += f"let _: {self.type(field['inner']['struct_field'])} = v{k}; "
        return f"{path} {{ {joined(pattern)} }} => {{ {checks}}}"

    def data_type(self, path, item):
        kind, content = only(item["inner"])
        if kind == "struct":
            arms = [self.match_arm(path, item)]
        else:
            arms = [self.match_arm(f"{path}::{each['name']}", each) for each in map(self.item, content["variants"])]
            arms += ["_ => {}"] * may_grow(item)
        parameters, where = self.generics(content["generics"])
        names = joined((parameter["name"] for parameter in content["generics"]["params"]), "<", ">")
        yield f"fn f{parameters}(x: {path}{names}){where} {{ match x {{ {' '.join(arms)} }} }}"
        for block in content["impls"]:
            yield from self.implementation(self.item(block)["inner"]["impl"])

    def trait(self, path, content):
        """Calls each method, and implements the trait with the released required ones alone."""
        required = []
        for member in map(self.item, content["items"]):
            kind, details = only(member["inner"])
            if kind == "assoc_type":
                required.append(f"type {member['name']} = ();")
                continue
            self.self_type = "Self"
            if not details["has_body"]:
                required.append(self.signature(member["name"], details, keep_self=True) + " { loop {} }")
            self.self_type = "X"
            call = self.call(f"X::{member['name']}", details)
            yield re.sub(r"fn f(<((?:'\w+,? ?)*)|\()", partial(with_parameter, f"X: {path}"), call, count=1)
        yield f"struct Own; impl {path} for Own {{ {' '.join(required)} }}"

    def uses(self, path, item):
        kind, content = only(item["inner"])
        yield f"use {path};"
        if kind in ("struct", "enum"):
            yield from self.data_type(path, item)
        elif kind == "trait":
            yield from self.trait(path, content)
        elif kind == "function":
            yield self.call(path, content)


def may_grow(item):
    return "non_exhaustive" in item["attrs"]


def with_parameter(parameter, start):
    """The start of a function, with one more type parameter after its lifetimes."""
    lifetimes = (start[2] or "").replace(",", " ").split()
    return f"fn f<{joined([*lifetimes, parameter])}" + (">(" if start[1] == "(" else ", ")


def main(folder):
    api = Api(folder)
    print(HEADER)
    print("#[rustfmt::skip]\nfn every_item() {")
    for path, crate, item in sorted(api.items, key=lambda entry: entry[0]):
        for use in Writer(api, crate).uses(path, item):
            print(f"    {{ {use} }}")
    print("}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
