"""The sections that Part D adds to the glossary."""

from medpartd.suites.glossary import Glossary, GlossaryLine, Section, also, as_literals
from medpartd.suites.user_file import Entry, OneOrMany, Text


class DrugClass(Entry):
    drug_class: Text
    aliases: OneOrMany[Text] = ()
    note: Text | None = None

    @property
    def line(self) -> GlossaryLine:
        note = f": {self.note}" if self.note else ""
        text = f"'{self.drug_class}'{also(self.aliases)}{note}"
        return GlossaryLine(names=(self.drug_class, *self.aliases), text=text)


class Brand(Entry):
    brand: Text
    generic: Text
    note: Text | None = None

    @property
    def line(self) -> GlossaryLine:
        note = f". {self.note}" if self.note else ""
        return GlossaryLine(names=(self.brand,), text=f"'{self.brand}' is '{self.generic}'{note}")


class Specialty(Entry):
    term: Text
    aliases: OneOrMany[Text] = ()
    values: OneOrMany[Text]

    @property
    def line(self) -> GlossaryLine:
        text = f"{self.term}{also(self.aliases)}: {as_literals(self.values)}"
        return GlossaryLine(names=(self.term, *self.aliases), text=text)


class PartDGlossary(Glossary):
    drug_classes: OneOrMany[DrugClass] = ()
    brands: OneOrMany[Brand] = ()
    specialties: OneOrMany[Specialty] = ()

    def sections(self) -> list[Section]:
        return [
            *super().sections(),
            ("Drug classes", [each.line for each in self.drug_classes]),
            ("Brands and their generic names", [each.line for each in self.brands]),
            ("Specialties", [each.line for each in self.specialties]),
        ]
