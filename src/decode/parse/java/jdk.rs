//! The JDK's collections, boxes, numbers and dates as the plain values they stand for.

use num_bigint::{BigInt, Sign};

use super::class::{Class, CustomData, Part};
use super::time;
use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;
use crate::decode::parse::scalar;
use crate::decode::tree::{Id, Node, Tree, pair_up};

/// A decimal with a scale beyond this is written with an exponent.
const MAX_PLAIN_SCALE: i64 = 100;

pub enum Plain {
    New(Node),
    /// The object only wraps this value.
    Wrapped(Id),
}

pub fn is_jdk(class: &Class) -> bool {
    class.name.starts_with("java.")
}

/// The plain value of an object whose class is, or extends, one that is known here.
pub fn plain_value(tree: &mut Tree, class: &Class, parts: &[Part]) -> Result<Option<Plain>> {
    match class.name.as_str() {
        "java.util.Collections$EmptyList" | "java.util.Collections$EmptySet" => {
            return Ok(Some(Plain::New(Node::List(Vec::new()))));
        }
        "java.util.Collections$EmptyMap" => return Ok(Some(Plain::New(Node::Map(Vec::new())))),
        _ => {}
    }
    for part in parts.iter().filter(|part| is_jdk(&part.class)) {
        if let Some(collection) = collection(tree, part) {
            return Ok(Some(Plain::New(collection)));
        }
        if let Some(inner) = wrapped(tree, part) {
            return Ok(Some(Plain::Wrapped(inner)));
        }
        if let Some(digits) = digits(tree, part) {
            return Ok(Some(Plain::New(Node::Number(tree.store(&digits)?))));
        }
        if let Some(text) = text(tree, part, parts) {
            return Ok(Some(Plain::New(Node::Text(tree.store(&text)?))));
        }
    }
    Ok(None)
}

impl Part<'_> {
    /// The class's name, without the package if that is a common one.
    fn name(&self) -> &str {
        let packages = ["util.concurrent.atomic.", "util.concurrent.", "util.", "lang.", "math."];
        let name = self.class.name.strip_prefix("java.").unwrap_or_default();
        packages.iter().find_map(|package| name.strip_prefix(package)).unwrap_or(&self.class.name)
    }

    fn field(&self, tree: &Tree, name: &str) -> Option<Id> {
        let position =
            self.class.fields.iter().position(|field| tree.as_text(field.name) == Some(name))?;
        Some(self.values[position])
    }

    fn int(&self, tree: &Tree, name: &str) -> Option<i64> {
        tree.as_int(self.field(tree, name)?)
    }

    /// The values in the custom data, without the sizes and capacities between them.
    fn items(&self) -> Vec<Id> {
        let value = |content: &CustomData| {
            if let CustomData::Value(id) = content { Some(*id) } else { None }
        };
        self.custom.iter().filter_map(value).collect()
    }

    fn block(&self) -> Option<ByteCursor<'_>> {
        let CustomData::Block(bytes) = self.custom.first()? else { return None };
        Some(ByteCursor::new(bytes))
    }
}

fn collection(tree: &Tree, part: &Part) -> Option<Node> {
    let items = part.items();
    let list = |items: &[Id]| Some(Node::List(items.to_vec()));
    let map = |items: &[Id]| Some(Node::Map(pair_up(items)?.to_vec()));
    let field = |name| part.field(tree, name);
    match part.name() {
        "ArrayList"
        | "LinkedList"
        | "ArrayDeque"
        | "PriorityQueue"
        | "HashSet"
        | "CopyOnWriteArrayList" => list(&items),
        // The comparator comes first.
        "TreeSet" => list(items.get(1..)?),
        "ConcurrentLinkedQueue"
        | "ConcurrentLinkedDeque"
        | "LinkedBlockingQueue"
        | "LinkedBlockingDeque" => list(items.strip_suffix(&[Id::NULL])?),
        "HashMap" | "TreeMap" | "Hashtable" | "IdentityHashMap" | "EnumMap" => map(&items),
        "ConcurrentHashMap" => map(items.strip_suffix(&[Id::NULL; 2])?),
        "ConcurrentSkipListMap" => map(items.strip_suffix(&[Id::NULL])?),
        // `List.of`, `Set.of` and `Map.of`.
        "CollSer" if part.int(tree, "tag")? & 0xff == 3 => map(&items),
        "CollSer" => list(&items),
        "Collections$SingletonList" | "Collections$SingletonSet" => list(&[field("element")?]),
        "Collections$SingletonMap" => map(&[field("k")?, field("v")?]),
        _ => None,
    }
}

fn wrapped(tree: &mut Tree, part: &Part) -> Option<Id> {
    let field = match part.name() {
        "Boolean" | "Byte" | "Short" | "Integer" | "Long" | "Float" | "Double" | "Character" => {
            "value"
        }
        "AtomicInteger" | "AtomicLong" | "AtomicReference" => "value",
        "Collections$UnmodifiableCollection"
        | "Collections$SynchronizedCollection"
        | "Collections$CheckedCollection" => "c",
        "Collections$UnmodifiableMap"
        | "Collections$SynchronizedMap"
        | "Collections$CheckedMap" => "m",
        "Arrays$ArrayList" => "a",
        "CopyOnWriteArraySet" => "al",
        "EnumSet$SerializationProxy" => "elements",
        "java.net.URI" => "string",
        "Vector" => {
            let (array, count) =
                (part.field(tree, "elementData")?, part.int(tree, "elementCount")?);
            let Node::List(items) = &mut tree[array] else { return None };
            items.truncate(count.try_into().ok()?);
            return Some(array);
        }
        _ => return None,
    };
    part.field(tree, field)
}

fn digits(tree: &Tree, part: &Part) -> Option<String> {
    match part.name() {
        "BigInteger" => {
            let magnitude = tree.as_bytes(part.field(tree, "magnitude")?)?;
            let sign = if part.int(tree, "signum")? < 0 { Sign::Minus } else { Sign::Plus };
            (magnitude.len() <= scalar::MAX_INTEGER_BYTES)
                .then(|| BigInt::from_bytes_be(sign, magnitude).to_string())
        }
        "BigDecimal" => {
            decimal(&tree.as_digits(part.field(tree, "intVal")?)?, part.int(tree, "scale")?)
        }
        _ => None,
    }
}

fn decimal(unscaled: &str, scale: i64) -> Option<String> {
    let (sign, digits) = unscaled.split_at(usize::from(unscaled.starts_with('-')));
    if !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    Some(match scale {
        0 => unscaled.to_owned(),
        1..=MAX_PLAIN_SCALE => {
            let padded = format!("{digits:0>width$}", width = scale as usize + 1);
            let (whole, fraction) = padded.split_at(padded.len() - scale as usize);
            format!("{sign}{whole}.{fraction}")
        }
        _ => format!("{unscaled}E{:+}", scale.checked_neg()?),
    })
}

fn text(tree: &Tree, part: &Part, parts: &[Part]) -> Option<String> {
    match part.name() {
        "Date" => {
            let timestamp = parts.iter().find(|part| part.name() == "java.sql.Timestamp");
            let millis = part.block()?.signed(8).ok()?;
            match timestamp.and_then(|part| part.int(tree, "nanos")) {
                Some(nanos) => scalar::timestamp(millis.div_euclid(1000), nanos),
                None => scalar::timestamp_of_millis(millis),
            }
        }
        "Calendar" => scalar::timestamp_of_millis(part.int(tree, "time")?),
        "java.time.Ser" => time::read(&mut part.block()?).ok(),
        "UUID" => {
            let half = |name| part.int(tree, name).map(|bits| u128::from(bits.cast_unsigned()));
            Some(scalar::uuid(half("mostSigBits")? << 64 | half("leastSigBits")?))
        }
        _ => None,
    }
}
