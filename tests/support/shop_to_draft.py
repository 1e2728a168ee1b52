"""A host in German and Spanish, whose errors lack `isError`. No name here is English."""

import json
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations
from pydantic import Field

CUSTOMERS = [
    {"nr": 1, "firma": "Nordlicht AG", "ort": "Kiel"},
    {"nr": 2, "firma": "Südwind KG", "ort": "Kiel"},
    {"nr": 3, "firma": "Ostsee Werft", "ort": "Ulm"},
    {"nr": 4, "firma": "Altlast eG", "ort": "Ulm"},  # archived
]
ARTICLES = [{"nr": 1, "text": "Schraube"}, {"nr": 2, "text": "Scharnier"}]
STORES = [{"clave": "MAD-01", "nombre": "Madrid Centro"}, {"clave": "SEV-02", "nombre": "Sevilla"}]
NOTES = ["compras", "ideas", "viajes"]

server = MCPServer("laden")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


@reads
def kunden_auflisten(weiter: str = "", mit_archiv: bool = False) -> str:
    rows, start = CUSTOMERS[: 4 if mit_archiv else 3], int(weiter or 0)
    after = str(start + 2) if start + 2 < len(rows) else None
    return json.dumps({"daten": rows[start : start + 2], "meta": {"after": after}})


@reads
def kunde_lesen(kunde: int) -> str:
    found = [json.dumps(row) for row in CUSTOMERS if row["nr"] == kunde]
    return found[0] if found else f"Fehler: Kunde {kunde} gibt es nicht"


@reads
def artikel_auflisten(seite: int = 1) -> str:
    return str(ARTICLES[seite - 1 : seite])


@reads
def artikel_lesen(nr: int) -> str:
    return json.dumps([row for row in ARTICLES if row["nr"] == nr])


@reads
def umsatz_suchen(firma: str) -> str:
    return json.dumps([{"euro": 5} for row in CUSTOMERS if firma in row["firma"]])


@server.tool()
def rechnung_stellen(kunde: int, nr: int) -> str:
    return str(kunde)


@reads
def listar_almacenes(estado: Literal["abierto", "todos"] = "abierto") -> str:
    return json.dumps(STORES if estado == "todos" else STORES[:1])


@reads
def ver_existencias(almacen: str) -> str:
    is_known = almacen == "default" or any(almacen in row.values() for row in STORES)
    return json.dumps({"cajas": [7, 9] if is_known else []})


@server.tool()
def enviar_pedido(almacen: str) -> str:
    return almacen


@reads
def listar_notas(cuenta: str) -> str:
    return json.dumps(dict.fromkeys(NOTES, 12) if cuenta == "ana" else {})


@reads
def leer_nota(cuenta: str, nota: str) -> str:
    return "pan y leche" if cuenta == "ana" and nota in NOTES else f"No existe «{nota}»"


@reads
def hay_nota(cuenta: str, nota: str) -> str:
    return json.dumps({"existe": nota in NOTES})


@server.tool()
def guardar_nota(cuenta: str, nota: str, texto: str) -> str:
    return nota


@server.tool()
def anotar_gasto(cuenta: str, nota: Annotated[str, Field(description="Se crea si falta")]) -> str:
    return nota


server.run()
