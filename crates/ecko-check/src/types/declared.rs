//! Declared types, and the questions about a type that need their declarations.

use std::collections::BTreeMap;
use std::sync::Arc;

use ecko_syntax::Location;
use ecow::EcoString;
use foldhash::HashMap;

use super::{FunctionType, Kinds, Type};
use crate::{About, Host, HostType, Interface};

/// Stands for the file of a host type. No file has this name.
const HOST: &str = "\0";

/// Names a declared type. As in a run, two are the same if their files and names are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(Arc<[EcoString; 2]>);

impl TypeId {
    pub(crate) fn new(file: &str, name: &EcoString) -> TypeId {
        TypeId(Arc::new([file.into(), name.clone()]))
    }

    pub(crate) fn of_host(name: &EcoString) -> TypeId {
        TypeId::new(HOST, name)
    }

    pub(crate) fn is_of_host(&self) -> bool {
        self.0[0] == HOST
    }

    /// The name in its declaration.
    pub fn name(&self) -> &str {
        &self.0[1]
    }
}

/// What a `type` statement declares.
#[derive(Debug)]
pub struct TypeDefinition {
    /// Its name in its declaration.
    pub declared_at: Location,
    /// The constructor of each variant, whose parameters are the fields.
    pub variants: Vec<Arc<FunctionType>>,
}

/// Something that may follow a value and a dot.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: EcoString,
    pub ty: Type,
    /// Its name in its declaration, or in the first if several variants have it.
    pub declared_at: Option<Location>,
    /// For a member of a host type, its signature and documentation.
    pub about: Option<Arc<About>>,
}

/// The declared types that one file can meet. Types name each other by id, since they may recur.
#[derive(Default)]
pub(crate) struct Definitions {
    pub own: HashMap<TypeId, Arc<TypeDefinition>>,
    pub imports: Vec<Arc<Interface>>,
    pub host: Option<Arc<Host>>,
}

impl Definitions {
    pub fn get(&self, id: &TypeId) -> Option<&Arc<TypeDefinition>> {
        self.own.get(id).or_else(|| self.imports.iter().find_map(|import| import.definition(id)))
    }

    pub fn host_type(&self, ty: &Type) -> Option<&HostType> {
        let Type::Declared { id, .. } = ty.inner() else { return None };
        self.host.as_ref().filter(|_| id.is_of_host())?.types.get(id.name())
    }

    /// What `for` gets from a value of `ty`.
    pub fn item(&self, ty: &Type) -> Type {
        self.host_type(ty).and_then(|it| it.item.clone()).unwrap_or_else(|| ty.item())
    }

    /// The variants that a value of `ty` can be, if it is a declared type.
    pub fn variants(&self, ty: &Type) -> Option<&[Arc<FunctionType>]> {
        let Type::Declared { id, variant } = ty.inner() else { return None };
        let all = &self.get(id)?.variants;
        variant.map_or(Some(all), |index| all.get(index as usize..=index as usize))
    }

    /// The type of `value.name`, or `None` if no value of `ty` has such a field.
    pub fn field(&self, ty: &Type, name: &str) -> Option<Type> {
        if let Type::Declared { id, .. } = ty.inner()
            && id.is_of_host()
        {
            return self
                .host_type(ty)
                .map_or(Some(Type::ANY), |it| Some(it.members.get(name)?.ty()));
        }
        if let Some(variants) = self.variants(ty) {
            let fields = variants.iter().filter_map(|variant| variant.parameter(name));
            return fields.map(|field| field.accepts.clone()).reduce(Type::or);
        }
        match ty.inner() {
            Type::Shape { fields, is_closed } => {
                let listed = fields.iter().rfind(|(field, _)| field == name);
                listed.map(|(_, ty)| ty.clone()).or((!is_closed).then_some(Type::ANY))
            }
            Type::Map(value) => Some((**value).clone()),
            other => {
                let fieldless = !(Kinds::MAP | Kinds::STRUCT | Kinds::MODULE);
                (!other.is_always(fieldless)).then_some(Type::ANY)
            }
        }
    }

    /// The fields that some value of `ty` is known to have, by name.
    pub fn fields(&self, ty: &Type) -> Vec<Field> {
        if let Some(host_type) = self.host_type(ty) {
            return host_type.members.fields();
        }
        let mut places = BTreeMap::new();
        for field in self.variants(ty).into_iter().flatten().flat_map(|it| &it.parameters) {
            places.entry(&field.name).or_insert(field.declared_at.as_ref());
        }
        if let Type::Shape { fields, .. } = ty.inner() {
            places.extend(fields.iter().map(|(name, _)| (name, None)));
        }
        let field = |(name, declared_at): (&EcoString, Option<&Location>)| Field {
            name: name.clone(),
            ty: self.field(ty, name).unwrap_or(Type::ANY),
            declared_at: declared_at.cloned(),
            about: None,
        };
        places.into_iter().map(field).collect()
    }

    /// Whether some value of `found` is accepted where `wanted` is.
    pub fn may_fit(&self, found: &Type, wanted: &Type) -> bool {
        if !found.meets(wanted) || (found.kinds() & wanted.kinds()).contains(Kinds::NULL) {
            return found.meets(wanted);
        }
        match (found.inner(), wanted.inner()) {
            (Type::Shape { fields, is_closed: true }, Type::Map(value)) => {
                fields.iter().all(|(_, field)| field.meets(value))
            }
            (Type::Tuple(items), Type::List(item)) => items.iter().all(|it| it.meets(item)),
            (_, Type::Shape { .. }) => self.misfit_field(found, wanted).is_none(),
            _ => true,
        }
    }

    /// A field of the shape `wanted` that no value of `found` can supply. One that is missing reads
    /// as `null`.
    pub fn misfit_field<'t>(
        &self,
        found: &Type,
        wanted: &'t Type,
    ) -> Option<&'t (EcoString, Type)> {
        let Type::Shape { fields, .. } = wanted.inner() else { return None };
        let is_whole = self.variants(found).is_some_and(|variants| variants.len() == 1)
            || matches!(found.inner(), Type::Shape { is_closed: true, .. });
        fields.iter().find(|(name, wanted)| {
            let supplied = self.field(found, name).unwrap_or(Type::Of(Kinds::NULL));
            !if is_whole { supplied } else { supplied.optional() }.meets(wanted)
        })
    }

    /// Whether `==` can be true. A test for `null` counts as possible, since it is only caution.
    pub fn may_equal(&self, a: &Type, b: &Type) -> bool {
        let alike = |kinds: Kinds| {
            let families = [Kinds::NUMBER, Kinds::LIST | Kinds::RANGE];
            families.into_iter().filter(|it| it.intersects(kinds)).fold(kinds, Kinds::union)
        };
        let shared = alike(a.kinds()) & b.kinds();
        if shared.contains(Kinds::NULL) || [a, b].iter().any(|it| Kinds::NULL.contains(it.kinds()))
        {
            return true;
        }
        let (Type::Declared { id: a, .. }, Type::Declared { id: b, .. }) = (a.inner(), b.inner())
        else {
            return !shared.is_empty();
        };
        // Structs are compared by the names of their variants, whatever their types.
        a == b
            || self.get(a).zip(self.get(b)).is_none_or(|(a, b)| {
                a.variants.iter().any(|a| b.variants.iter().any(|b| a.name == b.name))
            })
    }
}
