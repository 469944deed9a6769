//! Apache Parquet, as the CSV file that it would be saved as. The columns' names are on line 1.

mod arrow_schema;
mod cells;
mod pages;
mod pandas_metadata;

use super::TableFormat;
use super::csv_writer::CsvText;
use super::grid::{Budget, Grid, Unreadable};
use super::parts::Part;
use crate::Result;
use crate::error::{At, ensure, quoted};
use crate::note::TableFinding;
use arrow_schema::ArrowType;
use cells::{CellType, Meaning, NANOSECONDS_PER_SECOND, Zone};
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{ByteArrayType, DataType, FixedLenByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::serialized_reader::ReadOptionsBuilder;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use polycone_learn::Monitor;
use polycone_learn::columns::Schema;
use polycone_learn::columns::units::SECONDS_PER_DAY;
use std::collections::HashMap;

/// How pandas and Dask start the name of an index that had none.
const INDEX_PREFIXES: [&str; 2] = ["__index_level_", "__null_dask_index__"];
/// A column is scanned this many values at a time. Each may be as long as a page.
const SCAN_BATCH: usize = 64;
/// A longer text is copied about so many times while the layout is worked out from the first rows.
const LONG_TEXT_BYTES: u64 = 1 << 20;
const COPIES_OF_LONG_TEXT: u64 = 16;

/// A cell becomes a feature of this size, and a row takes so much more.
const BYTES_PER_CELL: u64 = size_of::<f32>() as u64;
const BYTES_PER_ROW: u64 = 16;
/// The pages may hold this much for each cell beyond the limit, since numbers of that size are not kept as they are stored.
const PAGE_BYTES_PER_CELL: u64 = size_of::<f64>() as u64;

/// What a table's files may still unpack to.
struct Budgets<'a> {
    /// A run of equal numbers packs far better than text does, so each byte of a file may stand for more of them.
    cells: Budget<'a>,
    text: Budget<'a>,
    pages: Budget<'a>,
}

impl<'a> Budgets<'a> {
    fn new(packed_bytes: usize, at: At<'a>) -> Self {
        let text = Budget::new(packed_bytes, at);
        Self { cells: Budget::new(packed_bytes.saturating_mul(BYTES_PER_CELL as usize), at), text, pages: text }
    }
}

fn bytes_of_text(length: u64) -> u64 {
    if length > LONG_TEXT_BYTES { COPIES_OF_LONG_TEXT * length } else { length }
}

/// One file of the table.
struct File<'a> {
    bytes: bytes::Bytes,
    reader: SerializedFileReader<bytes::Bytes>,
    /// The names of the columns of SQL's intervals.
    intervals: Vec<String>,
    partition: Vec<(String, String)>,
    at: At<'a>,
    monitor: Monitor<'a>,
}

fn damaged(at: At<'_>) -> impl Fn(ParquetError) -> crate::Error + Copy {
    move |cause| at.error(format!("it cannot be read as Parquet: {cause}"))
}

/// The file's reader, and the names of its columns of intervals. The library has no value for those, so it is told
/// that they are bytes.
fn open(bytes: &bytes::Bytes) -> Result<(SerializedFileReader<bytes::Bytes>, Vec<String>), ParquetError> {
    let reader = SerializedFileReader::new(bytes.clone())?;
    let root = reader.metadata().file_metadata().schema();
    let mut fields = root.get_fields().to_vec();
    let mut intervals = Vec::new();
    for field in fields.iter_mut().filter(|field| field.get_basic_info().converted_type() == ConvertedType::INTERVAL) {
        intervals.push(field.name().to_string());
        let as_bytes = Type::primitive_type_builder(field.name(), PhysicalType::FIXED_LEN_BYTE_ARRAY)
            .with_length(cells::INTERVAL_BYTES as i32)
            .with_repetition(field.get_basic_info().repetition());
        *field = as_bytes.build()?.into();
    }
    if intervals.is_empty() {
        return Ok((reader, intervals));
    }
    let schema = SchemaDescriptor::new(Type::group_type_builder(root.name()).with_fields(fields).build()?.into());
    let options = ReadOptionsBuilder::new().with_parquet_schema(schema.into()).build();
    Ok((SerializedFileReader::new_with_options(bytes.clone(), options)?, intervals))
}

impl File<'_> {
    fn columns(&self) -> impl Iterator<Item = &TypePtr> {
        let all = self.reader.metadata().file_metadata().schema().get_fields();
        all.iter().filter(|column| !INDEX_PREFIXES.iter().any(|prefix| column.name().starts_with(prefix)))
    }

    /// Its own columns' names, and those that only its folders' names give.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.columns().map(|column| column.name().into()).collect();
        let keys = self.partition.iter().map(|(key, _)| key.clone());
        names.extend(Vec::from_iter(keys.filter(|key| !names.contains(key))));
        names
    }

    /// The position of each flat column among those that are stored, with its type.
    fn flat_columns(&self) -> impl Iterator<Item = (usize, &Type)> {
        let stored = self.reader.metadata().file_metadata().schema_descr().columns().iter().enumerate();
        let flat = stored.filter(|(_, column)| column.path().parts().len() == 1 && column.max_rep_level() == 0);
        flat.map(|(position, column)| (position, column.self_type()))
    }

    /// Whether all the values of a stored column pass the `test`.
    fn all<T: DataType>(&self, column: usize, mut test: impl FnMut(&T::T) -> Result<bool>) -> Result<bool> {
        let damaged = damaged(self.at);
        let mut levels = Vec::new();
        let mut values = Vec::new();
        for group in 0..self.reader.num_row_groups() {
            let reader = self.reader.get_row_group(group).and_then(|group| group.get_column_reader(column));
            let mut reader = get_typed_column_reader::<T>(reader.map_err(damaged)?);
            while reader.read_records(SCAN_BATCH, Some(&mut levels), None, &mut values).map_err(damaged)?.0 > 0 {
                self.monitor.check()?;
                levels.clear();
                for value in values.drain(..) {
                    if !test(&value)? {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    /// Counts what its rows will take, before any is made. A dictionary or a run can stand for any amount.
    fn spend(&self, budgets: &mut Budgets<'_>) -> Result<()> {
        let flat: Vec<(usize, &Type)> = self.flat_columns().collect();
        let partition_bytes: usize = self.partition.iter().map(|(_, value)| value.len()).sum();
        let row_bytes = self.names().len() as u64 * BYTES_PER_CELL + BYTES_PER_ROW + partition_bytes as u64;
        for group in self.reader.metadata().row_groups() {
            let rows = u64::try_from(group.num_rows()).unwrap_or(u64::MAX);
            budgets.cells.spend(rows.saturating_mul(row_bytes))?;
            for &(column, _) in &flat {
                self.monitor.check()?;
                let size = pages::unpacked_size(&self.bytes, group.column(column)).map_err(damaged(self.at))?;
                budgets.pages.spend(size.saturating_sub(rows * PAGE_BYTES_PER_CELL))?;
            }
        }
        for (column, own) in flat {
            let mut spend = |bytes: usize| budgets.text.spend(bytes_of_text(bytes as u64)).map(|()| true);
            match own.get_physical_type() {
                PhysicalType::BYTE_ARRAY => self.all::<ByteArrayType>(column, |text| spend(text.len()))?,
                PhysicalType::FIXED_LEN_BYTE_ARRAY => {
                    self.all::<FixedLenByteArrayType>(column, |text| spend(text.len()))?
                }
                _ => true,
            };
        }
        Ok(())
    }

    fn is_always_midnight(&self, name: &str, nanoseconds_per_tick: i64) -> Result<bool> {
        let ticks_per_day = SECONDS_PER_DAY as i64 * NANOSECONDS_PER_SECOND / nanoseconds_per_tick;
        match self.flat_columns().find(|(_, own)| own.name() == name && own.get_physical_type() == PhysicalType::INT64)
        {
            Some((column, _)) => self.all::<Int64Type>(column, |ticks| Ok(ticks % ticks_per_day == 0)),
            None => Ok(false),
        }
    }

    /// How to read each of its columns, or why it cannot be. A model's `schema` reads times as its training did.
    fn cell_types(
        &self,
        schema: Option<&Schema>,
        notes: &mut Vec<TableFinding>,
    ) -> Result<Vec<Result<CellType, String>>> {
        let metadata = self.reader.metadata().file_metadata();
        let entry = |key| metadata.key_value_metadata()?.iter().find(|own| own.key == key)?.value.as_deref();
        let message = entry(arrow_schema::METADATA_KEY).map(arrow_schema::decode).unwrap_or_default();
        let zones = entry(pandas_metadata::METADATA_KEY).filter(|_| message.is_empty()).map(pandas_metadata::zones);
        let arrow = arrow_schema::types(&message, metadata.schema().get_fields().len()).unwrap_or_default();
        let mut types = Vec::new();
        for column in self.columns() {
            let name = column.name();
            let zoned = || Some(ArrowType::Timestamp { zone: zones.as_ref()?.get(name)? });
            let mut own = CellType::new(column, arrow.get(name).copied().or_else(zoned));
            let as_stored = schema.and_then(|schema| schema.coding_of(name)).filter(|own| own.takes_times_as_stored());
            if let Ok(CellType { meaning, nanoseconds_per_tick }) = &mut own {
                match (&*meaning, as_stored) {
                    _ if self.intervals.iter().any(|interval| interval == name) => *meaning = Meaning::Interval,
                    (Meaning::Duration | Meaning::Time, Some(coding)) if coding.is_number() => {
                        *meaning = Meaning::Plain
                    }
                    (Meaning::Timestamp(Zone::Unstated), _)
                        if self.is_always_midnight(name, *nanoseconds_per_tick)? =>
                    {
                        *meaning = Meaning::Date
                    }
                    (Meaning::Timestamp(Zone::Unstated), _) => {}
                    (Meaning::Timestamp(Zone::Fixed(offset)), _) if offset.local_minus_utc() == 0 => {}
                    (Meaning::Timestamp(_), Some(_)) => {
                        notes.push(TableFinding::ZoneIgnored { column: quoted(name) });
                        *meaning = Meaning::Timestamp(Zone::Unstated);
                    }
                    _ => {}
                }
            }
            types.push(own);
        }
        Ok(types)
    }

    /// `places` has the position in the table of each of its [`names`](Self::names).
    fn write_rows(&self, types: &[Result<CellType, String>], places: &[usize], csv: &mut CsvText) -> Result<()> {
        let damaged = damaged(self.at);
        let readable = self.columns().zip(types).zip(places);
        let (fields, readable): (Vec<TypePtr>, Vec<(&CellType, usize)>) =
            readable.filter_map(|((column, own), &place)| Some((column.clone(), (own.as_ref().ok()?, place)))).unzip();
        ensure!(!fields.is_empty(), self.at, "it has only lists or records, and each value needs a column of its own");
        let root = self.reader.metadata().file_metadata().schema().name();
        let projection = Type::group_type_builder(root).with_fields(fields).build().map_err(damaged)?;

        let mut cells = vec![String::new(); places.len()];
        for (name, &place) in self.names().iter().zip(places).skip(types.len()) {
            cells[place] =
                self.partition.iter().filter(|(key, _)| key == name).take(1).map(|(_, value)| &value[..]).collect();
        }
        for row in self.reader.get_row_iter(Some(projection)).map_err(damaged)? {
            self.monitor.check()?;
            for ((_, field), &(own, place)) in row.map_err(damaged)?.get_column_iter().zip(&readable) {
                cells[place] = own.text(field);
            }
            csv.add_line(&cells);
        }
        Ok(())
    }
}

/// The position among the table's `names` of each of a file's `own`, if they are the same names.
fn places(own: &[String], names: &[String]) -> Option<Vec<usize>> {
    if own == names {
        return Some((0..names.len()).collect());
    }
    let mut unused: HashMap<&String, usize> = names.iter().zip(0..).collect();
    own.iter().map(|name| unused.remove(name)).collect::<Option<Vec<_>>>().filter(|places| places.len() == names.len())
}

fn convert(parts: Vec<Part>, schema: Option<&Schema>, at: At<'_>, monitor: Monitor<'_>) -> Result<Grid> {
    let mut budgets = Budgets::new(parts.iter().map(|part| part.bytes.len()).sum(), at);
    let paths: Vec<_> = parts.iter().map(|part| part.path.clone()).collect();
    let mut files = Vec::new();
    for (Part { bytes, partition, .. }, path) in parts.into_iter().zip(&paths) {
        let at = At::file(path);
        let bytes = bytes::Bytes::from(bytes);
        let (reader, intervals) = open(&bytes).map_err(damaged(at))?;
        let file = File { bytes, reader, intervals, partition, at, monitor };
        file.spend(&mut budgets)?;
        files.push(file);
    }
    let names = files.first().map(File::names).unwrap_or_default();
    let mut csv = CsvText::default();
    csv.add_line(&names);
    let mut unreadable = Vec::new();
    let mut notes = Vec::new();
    for file in &files {
        let differs = || file.at.error(format!("its columns are not those of {}", paths[0].display()));
        let places = places(&file.names(), &names).ok_or_else(differs)?;
        notes.clear();
        let types = file.cell_types(schema, &mut notes)?;
        for (own, &column) in types.iter().zip(&places) {
            unreadable.extend(own.as_ref().err().map(|cause| Unreadable { column, line: None, cause: cause.clone() }));
        }
        file.write_rows(&types, &places, &mut csv)?;
    }
    notes.into_iter().for_each(|note| at.note(monitor, note));
    Ok(Grid { unreadable, ..Grid::converted(csv.finish(), TableFormat::Parquet) })
}

/// The rows of all the `parts`, in order. `schema` is that of the model that they are read for.
pub fn grid(parts: Vec<Part>, schema: Option<&Schema>, at: At<'_>, monitor: Monitor<'_>) -> Result<Grid> {
    // The library meets some damage with a panic.
    let converted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| convert(parts, schema, at, monitor)));
    converted.unwrap_or_else(|_| Err(at.error("it is a damaged Parquet file")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use parquet::data_type::{FixedLenByteArray, Int32Type};
    use parquet::file::writer::SerializedFileWriter;
    use parquet::schema::parser::parse_message_type;
    use std::path::Path;

    /// A file of one column.
    fn part<T: DataType>(column: &str, values: &[T::T]) -> Part {
        let schema = parse_message_type(&format!("message m {{ required {column}; }}")).unwrap();
        let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
        Part { path: "t".into(), bytes: file.into_inner().unwrap(), partition: Vec::new() }
    }

    #[test]
    fn an_interval_is_a_duration() {
        let interval = FixedLenByteArray::from([1_u32, 2, 90_500].map(u32::to_le_bytes).concat());
        let part = part::<FixedLenByteArrayType>("fixed_len_byte_array(12) took (INTERVAL)", &[interval]);
        let grid = grid(vec![part], None, At::file(Path::new("t")), Monitor::default()).unwrap();
        assert_eq!(grid.text, "took\n32 days 00:01:30.500\n");
    }

    #[test]
    fn a_million_rows_of_fifty_constants_are_within_the_limit() {
        const ROWS: usize = 1000;
        let bytes = bytes::Bytes::from(part::<Int32Type>("int32 a", &[0; ROWS]).bytes);
        let (reader, intervals) = open(&bytes).unwrap();
        let at = At::file(Path::new("t"));
        let partition = (1..50).map(|column| (column.to_string(), String::new())).collect();
        let file = File { bytes, reader, intervals, partition, at, monitor: Monitor::default() };
        let mut budgets = Budgets::new(0, at);
        let thousands = (0..2 * ROWS).take_while(|_| file.spend(&mut budgets).is_ok()).count();
        assert!((ROWS..2 * ROWS).contains(&thousands), "{thousands}");
    }
}
