"""Exports as banks, payment services, spreadsheets and accountants write them. All values are made up."""

# ruff: noqa: E501 (a line of a file is kept whole)

import shlex
from datetime import date, datetime, time

import openpyxl
import pytest

USD = "id,cents,currency,at\nA1,123450,usd,2026-03-04T15:09:00Z\nA2,7000,usd,2026-03-14T09:30:00Z\n"
EUR, GBP = USD.replace("usd", "eur"), USD.replace("usd", "gbp")
SIGNED = EUR.replace("7000", "-7000")
PAYPAL = '"Date","Time","TimeZone","Name","Type","Status","Currency","Gross","Fee","Net","Transaction ID"'
PAYOUTS = "Transaction Date,Type,Order,Card Brand,Payout Status,Payout Date,Amount,Fee,Net,Presentment Amount,"
PAYOUTS += "Presentment Currency,Currency\n"
REFUNDED = (
    PAYOUTS + "2026-03-04 10:09:00 -0500,charge,#A1,visa,paid,2026-03-06,1234.50,1,1233.50,,,USD\n"
    "2026-03-14 05:30:00 -0400,charge,#A2,visa,paid,2026-03-16,70.00,1,69.00,,,USD\n"
    "2026-03-15 05:30:00 -0400,refund,#A2,visa,paid,2026-03-16,-20.00,0,-20.00,,,USD\n"
)
ORDERS = (
    "Name,Currency,Total,Lineitem name,Refunded Amount\n#A1,USD,1234.50,Mug,0.00\n#A1,,,Cap,\n#A2,USD,70.00,Mug,20.00\n"
)
PAYMENTS = "id,Created date (UTC),Amount,Amount Refunded,Currency,Converted Amount,Converted Currency,Status,ref\n"


def workbook(*rows):
    """A cell is a value, or a value and its format."""

    def save(path):
        book = openpyxl.Workbook()
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, form = cell if isinstance(cell, tuple) else (cell, None)
                written = book.active.cell(number, column, value)
                written.number_format = form or written.number_format
        book.save(path)
        return path

    return save


def by(key, amount, when=None):
    timed = f" --time 'at={when}' --time-tolerance 1m" if when else ""
    return f"--key 'id={key}' --money 'cents={amount}'{timed}"


# Ours, theirs, the flags, and the right result: each discrepancy's type, or words of the refusal.
FILES = {
    "a German savings bank": (
        SIGNED,
        '"Auftragskonto";"Buchungstag";"Valutadatum";"Verwendungszweck";"Betrag";"Waehrung";"Info"\r\n'
        '"DE00";"04.03.26";"04.03.26";"A1";"1.234,50";"EUR";"Umsatz gebucht"\r\n'
        '"DE00";"14.03.26";"16.03.26";"A2";"-70,00";"CHF";"Umsatz gebucht"\r\n',
        by("Verwendungszweck", "Betrag", "Buchungstag"),
        {"A2": "differs"},
    ),
    "a German bank with balances": (
        SIGNED,
        (
            "Umsätze Girokonto;Zeitraum: 30 Tage\nNeuer Kontostand;2.164,50 EUR\n\n"
            "Buchungstag;Vorgang;Referenz;Umsatz in EUR;\n04.03.2026;Überweisung;A1;1.234,50;\n"
            "14.03.2026;Lastschrift;A2;-70,00;\n\nAlter Kontostand;1.000,00 EUR\n"
        ).encode("cp1252"),
        by("Referenz", "Umsatz in EUR"),
        {},
    ),
    "a bank with Soll and Haben": (
        SIGNED,
        "Buchungstag;Referenz;Soll;Haben;Währung\n04.03.2026;A1;;1.234,50;EUR\n14.03.2026;A2;-70,00;;EUR\n"
        "Kontostand;31.03.2026;;;2.164,50;EUR\n",
        by("Referenz", "Haben+Soll"),
        {},
    ),
    "a British bank with money in and out": (
        SIGNED.replace("eur", "gbp"),
        'Date,Reference,Paid out,Paid in,Balance\n01 Mar 2026,Balance brought forward,,,£100.00\n04 Mar 2026,A1,,"£1,234.50",'
        '"£1,334.50"\n14 Mar 2026,A2,£70.00,,"£1,264.50"\n',
        by("Reference", "Paid in-Paid out", "Date"),
        {},
    ),
    "an American bank with a summary above": (
        USD,
        'Description,,Summary Amt.\nBeginning balance as of 03/01/2026,,"100.00"\nTotal credits,,"1,304.50"\n\n'
        'Date,Description,Amount,Running Bal.\n03/01/2026,Beginning balance as of 03/01/2026,,"100.00"\n'
        '03/04/2026,A1,"1,234.50","1,334.50"\n03/14/2026,A2,"70.00","1,404.50"\n',
        by("Description", "Amount", "Date"),
        {},
    ),
    "a French bank": (
        SIGNED,
        "Date;Libellé;Débit euros;Crédit euros\n04/03/2026;A1;;1\u202f234,50\n14/03/2026;A2;70,00;\n"
        ";Total des opérations;70,00;1\u202f234,50\n",
        by("Libellé", "Crédit euros-Débit euros", "Date"),
        {},
    ),
    "a French bank against dollars": (
        USD,
        "Date;Libellé;Montant(EUROS)\n04/03/2026;A1;1234,50\n14/03/2026;A2;70,00\n",
        by("Libellé", "Montant(EUROS)"),
        {"A1": "differs", "A2": "differs"},
    ),
    "a Dutch bank with Af and Bij": (
        EUR.replace("123450", "-123450"),
        '"Datum";"Mededelingen";"Af Bij";"Bedrag (EUR)"\n"20260304";"A1";"Bij";"1234,50"\n"20260314";"A2";"Af";"70,00"\n',
        by("Mededelingen", "Bedrag (EUR)", "Datum"),
        {"A1": "differs", "A2": "differs"},
    ),
    "a ledger with a column of debit and credit": (
        SIGNED,
        "Ref,Amount,Dr/Cr,Ccy\nA1,1234.50,CR,EUR\nA2,70.00,DR,EUR\n",
        by("Ref", "Amount"),
        {},
    ),
    "a Swiss bank": (
        USD.replace("usd", "chf"),
        "Datum;Referenz;Gutschrift\n04.03.2026;A1;Fr. 1’234.50\n14.03.2026;A2;Fr. 70.–\n;Total;Fr. 1’304.50\n",
        by("Referenz", "Gutschrift"),
        {},
    ),
    "an Indian bank": (
        "id,cents,currency\nA1,12345000,inr\nA2,-7000,inr\n",
        'Txn Date,Ref No.,Amount\n04-Mar-2026,A1,"1,23,450.00 Cr"\n14-Mar-2026,A2,70.00 Dr\n'
        "**This is a computer generated statement and does not require a signature,,\n",
        by("Ref No.", "Amount"),
        {},
    ),
    "a Japanese bank": (
        "id,cents,currency,at\nA1,123450,jpy,2026-03-04T15:09:00Z\nA2,7000,jpy,2026-03-14T09:30:00Z\n",
        (
            '取引日時,管理番号,お預り金額,摘要\n2026年3月5日 0:09,A1,"123,450円",振込入金\n2026年3月14日 18:30,A2,"7,000円",振込入金\n'
            '合計,,"130,450円",\n'
        ).encode("cp932"),
        by("管理番号", "お預り金額", "取引日時") + " --theirs-timezone Asia/Tokyo",
        {},
    ),
    "a Brazilian bank": (
        SIGNED.replace("eur", "brl"),
        "Data;Documento;Valor\n04/03/2026;A1;R$ 1.234,50\n14/03/2026;A2;-R$ 70,00\n",
        by("Documento", "Valor", "Data"),
        {},
    ),
    "a Swedish bank": (
        SIGNED.replace("eur", "sek"),
        "Bokföringsdag;Referens;Belopp\n2026-03-04;A1;1 234,50 kr\n2026-03-14;A2;−70,00 kr\n",
        by("Referens", "Belopp"),
        {},
    ),
    "a Polish bank against euros": (
        EUR,
        "#Data operacji;#Tytuł;#Kwota;\n2026-03-04;A1;1 234,50 zł;\n2026-03-14;A2;70,00 zł;\n",
        by("Tytuł", "Kwota"),
        {"A1": "differs", "A2": "differs"},
    ),
    "a card with foreign purchases": (
        GBP,
        "Date,Reference,Amount,Foreign Spend Amount,Foreign Currency\n04/03/2026,A1,1234.50,1500.00,USD\n"
        "14/03/2026,A2,70.00,,\n",
        by("Reference", "Amount"),
        {},
    ),
    "an online bank with a reverted payment": (
        EUR,
        "Type,Started Date,Description,Amount,Fee,Currency,State\nTRANSFER,2026-03-04 15:09:00,A1,1234.5,0,EUR,COMPLETED\n"
        "TRANSFER,2026-03-14 09:30:00,A2,70,0,EUR,REVERTED\n",
        by("Description", "Amount"),
        {"A2": "missing-theirs"},
    ),
    "a transfer service with two currencies": (
        GBP,
        "Reference,Status,Source amount (after fees),Source currency,Target amount (after fees),Target currency\n"
        "A1,COMPLETED,1234.50,GBP,1400.00,EUR\nA2,COMPLETED,70.00,USD,60.00,EUR\n",
        by("Reference", "Source amount (after fees)"),
        {"A2": "differs"},
    ),
    "PayPal in America, across the change of clocks": (
        USD,
        f'\ufeff{PAYPAL}\n"03/04/2026","07:09:00","PST","Al","Website Payment","Completed","USD","1,234.50","-36.10",'
        '"1,198.40","A1"\n"03/14/2026","02:30:00","PDT","Bo","Website Payment","Completed","USD","70.00","-2.33","67.67",'
        '"A2"\n"03/15/2026","08:00:00","PDT","","General Withdrawal","Completed","USD","-900.00","0.00","-900.00","W1"\n',
        "--key id --money cents --time at --time-tolerance 1m",
        {},
    ),
    "PayPal by invoice, with a conversion and a denial": (
        EUR,
        f'{PAYPAL},"Invoice Number"\n'
        '"04/03/2026","16:09:00","CET","Al","Website Payment","Completed","EUR","1.234,50","0,00","1.234,50","T1","A1"\n'
        '"04/03/2026","16:09:00","CET","","General Currency Conversion","Completed","EUR","-1.234,50","0,00","-1.234,50",'
        '"T2","A1"\n"14/03/2026","10:30:00","CET","Bo","Website Payment","Denied","EUR","70,00","0,00","70,00","T3","A2"\n',
        "--key 'id=Invoice Number' --money cents",
        {"A2": "missing-theirs"},
    ),
    "PayPal in German": (
        EUR,
        '"Datum","Uhrzeit","Zeitzone","Beschreibung","Währung","Brutto","Entgelt","Netto","Transaktionscode"\n'
        '"04.03.2026","16:09:00","Europe/Berlin","Zahlung","EUR","1.234,50","-1,00","1.233,50","A1"\n'
        '"14.03.2026","10:30:00","Europe/Berlin","Zahlung","USD","70,00","-1,00","69,00","A2"\n',
        "--key id --money cents --time at --time-tolerance 1m",
        {"A2": "differs"},
    ),
    "PayPal in Italian": (
        EUR,
        '"Data","Orario","Fuso orario","Tipo","Stato","Valuta","Lordo","Codice transazione"\n'
        '"4/3/2026","16:09:00","CET","Pagamento","Completata","EUR","1.234,50","A1"\n'
        '"14/3/2026","10:30:00","CET","Pagamento","Completata","EUR","70,00","A2"\n',
        by("Codice transazione", "Lordo", "Data"),
        {},
    ),
    "two months of PayPal joined": (
        USD,
        f'\ufeff{PAYPAL}\r\n"03/04/2026","07:09:00","PST","Al","Payment","Completed","USD","1,234.50","0","0","A1"\r\n'
        f'\ufeff{PAYPAL}\r\n"03/14/2026","02:30:00","PDT","Bo","Payment","Completed","USD","70.00","0","0","A2"\r\n',
        "--key id --money cents --time at --time-tolerance 1m",
        {},
    ),
    "Shopify's payouts against sales": (
        USD,
        PAYOUTS + "2026-03-04 10:09:00 -0500,charge,#A1,visa,paid,2026-03-06,1234.50,1,1233.50,1100.00,EUR,USD\n"
        "2026-03-14 05:30:00 -0400,charge,#A2,visa,paid,2026-03-16,70.00,1,69.00,70.00,USD,USD\n"
        "2026-03-15 05:30:00 -0400,refund,#A2,visa,paid,2026-03-16,-20.00,0,-20.00,20.00,USD,USD\n"
        "2026-03-15 06:30:00 -0400,adjustment,,,paid,2026-03-16,-0.50,0,-0.50,,,USD\n",
        "--key id --money cents --time at --time-tolerance 1m --theirs-where 'Type!=refund'",
        {},
    ),
    "Shopify's payouts with refunds, of which we recorded none": (
        USD,
        REFUNDED + "2026-03-15 05:30:00 -0400,refund,#A0,visa,paid,2026-03-16,-9.00,0,-9.00,,,USD\n",
        "--key id --money cents",
        {"A2": "differs", "#A0": "missing-ours"},
    ),
    "Shopify's payouts against its orders": (ORDERS, REFUNDED, "--key Name=Order --money Total=Amount", {}),
    "Shopify's payouts against an order that lacks its refund": (
        ORDERS.replace("20.00", "0.00"),
        REFUNDED,
        "--key Name=Order --money Total=Amount",
        {"#A2": "differs"},
    ),
    "PayPal by invoice, with a refund that we lack": (
        USD,
        f"{PAYPAL},Invoice\n,,,,Payment,Completed,USD,1234.50,0,0,T1,A1\n,,,,Payment,Completed,USD,70.00,0,0,T3,A2\n"
        ",,,,Payment Refund,Completed,USD,-70.00,0,0,T4,A2\n",
        "--key id=Invoice --money cents",
        {"A2": "differs"},
    ),
    "whole Swedish crowns": (
        USD.replace("usd", "sek"),
        "Ref;Belopp\nA1;1 234,50 kr\nA2;70:-\n",
        by("Ref", "Belopp"),
        {},
    ),
    "Shopify's payouts with a chargeback and a double charge": (
        USD,
        PAYOUTS + "2026-03-04 10:09:00 -0500,charge,#A1,visa,paid,2026-03-06,1234.50,1,1233.50,,,USD\n"
        "2026-03-09 10:09:00 -0400,chargeback,#A1,visa,paid,2026-03-11,-1234.50,15,-1249.50,,,USD\n"
        + "2026-03-14 05:30:00 -0400,charge,#A2,visa,paid,2026-03-16,70.00,1,69.00,,,USD\n"
        * 2,
        "--key id --money cents",
        {"A1": "differs", "A2": "duplicate"},
    ),
    "Shopify's payouts against books with refunds": (
        USD + "A2,-2000,usd,2026-03-15T09:30:00Z\n",
        PAYOUTS + "2026-03-04 10:09:00 -0500,charge,#A1,visa,paid,2026-03-06,1234.50,1,1233.50,,,USD\n"
        "2026-03-05 10:09:00 -0500,refund,#A1,visa,paid,2026-03-06,-5.00,0,-5.00,,,USD\n"
        "2026-03-14 05:30:00 -0400,charge,#A2,visa,paid,2026-03-16,70.00,1,69.00,,,USD\n"
        "2026-03-15 05:30:00 -0400,refund,#A2,visa,paid,2026-03-16,-20.00,0,-20.00,,,USD\n",
        "--key id --money cents",
        {"A1": "differs"},
    ),
    "Stripe's payments with declines": (
        USD,
        PAYMENTS + "ch_1,2026-03-04 15:00:00,1234.50,0.00,usd,1100.00,eur,Failed,A1\n"
        "ch_2,2026-03-04 15:09:00,1234.50,0.00,usd,1100.00,eur,Paid,A1\n"
        "ch_3,2026-03-14 09:30:00,70.00,0.00,usd,60.00,eur,Failed,A2\nch_4,2026-03-15 09:30:00,5.00,0.00,usd,4.00,eur,Failed,A3\n"
        ",2026-03-16 09:30:00,9.00,,usd,,,requires_payment_method,A4\n",
        "--key id=ref --money cents",
        {"A2": "missing-theirs"},
    ),
    "Stripe's converted amounts": (
        "id,cents,currency\nA1,110000,eur\n",
        PAYMENTS + "ch_2,2026-03-04 15:09:00,1234.50,0.00,usd,1100.00,eur,Paid,A1\n",
        by("ref", "Converted Amount"),
        {},
    ),
    "Stripe's payments saved again by Excel": (
        USD,
        PAYMENTS + "ch_2,3/4/26 15:09,1234.5,0,usd,1234.5,usd,Paid,A1\nch_3,3/14/26 9:30,70,0,usd,70,usd,Paid,A2\n"
        ",,1304.5,0,,1304.5,,,\n",
        "--key id=ref --money cents --time at --time-tolerance 1m",
        {},
    ),
    "a till with a named zone": (
        USD,
        'Date,Time,Time Zone,Gross Sales,Payment ID\n2026-03-04,10:09:00,Eastern Time (US & Canada),"$1,234.50",A1\n'
        "2026-03-14,05:30:00,Eastern Time (US & Canada),$70.00,A2\n",
        by("Payment ID", "Gross Sales", "Date"),
        {},
    ),
    "a marketplace's settlement": (
        USD,
        '"All amounts in USD, unless specified"\n"date/time","order id","total"\n'
        '"Mar 4, 2026 7:09:00 AM PST","A1","1,234.50"\n"Mar 14, 2026 2:30:00 a.m. PDT","A2","70.00"\n',
        by("order id", "total", "date/time"),
        {},
    ),
    "a Node script's dates": (
        USD,
        "ref,total,createdAt\nA1,1234.5,Wed Mar 04 2026 16:09:00 GMT+0100 (Central European Standard Time)\n"
        "A2,70,Sat Mar 14 2026 15:00:00 GMT+0530 (India Standard Time)\n",
        by("ref", "total", "createdAt"),
        {},
    ),
    "psql's own table": (
        USD,
        " ref | total   | at\n-----+---------+------------------------\n A1  | 1234.50 | 2026-03-04 15:09:00+00\n"
        " A2  |   70.00 | 2026-03-14 10:30:00+01\n(2 rows)\n",
        by("ref", "total", "at"),
        {},
    ),
    "an accountant's report with groups": (
        USD,
        'Acme Ltd,,,,\nSales by Customer,,,,\nMarch 2026,,,,\n,,,,\n,Date,Num,Memo,Amount\nAl,,,,\n,03/04/2026,A1,Work,"1,234.50"\n'
        'Total for Al,,,,"$1,234.50"\nBo,,,,\n,03/14/2026,A2,Work,70.00\nTotal for Bo,,,,$70.00\nTOTAL,,,,"$1,304.50"\n,,,,\n'
        '"Accrual Basis  Tuesday, March 31, 2026 09:12 AM GMT-04:00",,,,\n',
        by("Num", "Amount", "Date"),
        {},
    ),
    "an accountant's columns": (
        "id,cents,currency\nA1,150000,usd\nA2,0,usd\nA3,-7000,usd\n",
        'Invoice,Amount\nA1," $1,500 "\nA2, $-   \nA3, $(70)\n," $1,430 "\n',
        by("Invoice", "Amount"),
        {},
    ),
    "totals for each currency": (
        USD + "A3,500,eur,\n",
        "ref,amount,currency\nA1,1234.50,USD\nA3,5.00,EUR\nA2,70.00,USD\nTotal USD,1304.50,USD\nTotal EUR,5.00,EUR\n",
        by("ref", "amount"),
        {},
    ),
    "a pivot table": (
        USD,
        "Row Labels,Sum of Amount\nA1,1234.5\nA2,70\n(blank),\nGrand Total,1304.5\n",
        by("Row Labels", "Sum of Amount"),
        {},
    ),
    "a German pivot table": (
        EUR,
        "Zeilenbeschriftungen;Summe von Betrag\nA1;1.234,50 €\nA2;70,- €\nGesamtergebnis;1.304,50 €\n",
        by("Zeilenbeschriftungen", "Summe von Betrag"),
        {},
    ),
    "a customer named Total": (
        "id,cents,currency\nAcme Ltd,500,usd\n",
        "customer,paid,amount\nAcme Ltd,2026-03-04,5.00\nTotal Wine,2026-03-05,5.00\n",
        by("customer", "amount"),
        {"Total Wine": "missing-ours"},
    ),
    "a payment with no reference that equals the sum": (
        USD,
        "date,ref,payer,amount\n2026-03-04,A1,Al,1234.50\n2026-03-14,A2,Bo,70.00\n2026-03-15,,Cy,1304.50\n",
        by("ref", "amount"),
        {"": "missing-ours"},
    ),
    "a Spanish spreadsheet": (
        EUR,
        "Factura;Fecha;Importe;Moneda\nA1;4 de marzo de 2026;1.234,50;Euro\nA2;14 de marzo de 2026;70;€\n",
        by("Factura", "Importe", "Fecha"),
        {},
    ),
    "a bank that names two columns Währung": (
        EUR,
        "Referenz;Saldo;Währung;Betrag;Währung\nA1;1,00;EUR;1.234,50;EUR\nA2;2,00;EUR;70,00;USD\n",
        by("Referenz", "Betrag"),
        {"A2": "differs"},
    ),
    "Valuta as the value date": (
        EUR,
        "Valuta;Referenz;Betrag;Whg\n04.03.2026;A1;1.234,50;EUR\n14.03.2026;A2;70,00;CHF\n",
        by("Referenz", "Betrag"),
        {"A2": "differs"},
    ),
    "products that are also currencies": (USD, "Ref,Item,Total\nA1,CUP,1234.50\nA2,PEN,70\n", by("Ref", "Total"), {}),
    "a Central European code page": (
        USD.replace("usd", "pln"),
        "Tytuł;Kwota\nA1;1 234,50 zł\nA2;70,00 zł\n".encode("cp1250"),
        by("Tytuł", "Kwota"),
        {},
    ),
    "a gateway's own words for a decline": (
        USD,
        "Order,Transaction Status,Email Status,Created,Created Timezone,Amount\nA1,processor_declined,sent,03/04/2026 09:00,CST,1234.50\n"
        "A1,refund_failed,failed,03/04/2026 09:09,CST,1234.50\nA2,expired,sent,03/14/2026 04:30,CDT,70.00\n",
        by("Order", "Amount", "Created"),
        {"A2": "missing-theirs"},
    ),
    "orders cancelled after and before they were paid": (
        "id,cents,currency,status\nA1,500,usd,cancelled\nA2,700,usd,cancelled\n",
        "Ref,Amount,Status\nA1,5.00,Refunded\nA2,7.00,Canceled\n",
        by("Ref", "Amount"),
        {},
    ),
    "a zone in the heading": (
        USD,
        "Ref,Amount,Date (JST)\nA1,1234.50,2026/03/05 午前0:09\nA2,70,2026. 3. 14. 오후 6:30:00\n",
        by("Ref", "Amount", "Date (JST)"),
        {},
    ),
    "PayPal by invoice, with a refund and a release": (
        USD.replace("7000", "5000"),
        f"{PAYPAL},Invoice\n,,,,Payment,Completed,USD,1234.50,0,0,T1,A1\n,,,,Payment Release,Completed,USD,9.00,0,0,T2,A1\n"
        ",,,,Payment,Completed,USD,70.00,0,0,T3,A2\n,,,,Payment Refund,Completed,USD,-20.00,0,0,T4,A2\n",
        "--key id=Invoice --money cents",
        {},
    ),
    "PayPal by its own id, with a refund that we lack": (
        USD,
        f"{PAYPAL}\n,,,,Payment,Completed,USD,1234.50,0,0,A1\n,,,,Payment,Completed,USD,70.00,0,0,A2\n"
        ",,,,Payment Refund,Completed,USD,-20.00,0,0,A3\n",
        "--key id --money cents",
        {"A3": "missing-ours"},
    ),
    "a dated payment with no reference that equals the sum": (
        USD,
        "date,ref,amount\n2026-03-04,A1,1234.50\n2026-03-14,A2,70.00\n2026-03-15,,1304.50\n2026-03-31,Total,2609.00\n",
        by("ref", "amount"),
        {"": "missing-ours"},
    ),
    "a no-break space and one decimal": (EUR, "Ref;Betrag\nA1;1\u00a0234,5\nA2;70\n", by("Ref", "Betrag"), {}),
    "a trailer record": (USD, "Record,Ref,Amount\nD,A1,1234.50\nD,A2,70.00\nT,,1304.50\n", by("Ref", "Amount"), {}),
    "a sum, a count and an average": (
        USD,
        "Ref,Payer,Amount\nA1,Al,1234.50\nA2,Bo,70.00\n,Total,1304.50\n,Count,2\n,Average,652.25\n,Average Joe,9.00\n",
        by("Ref", "Amount"),
        {"": "missing-ours"},
    ),
    "a workbook's keys, as shown or as stored": (
        "id,cents,currency\n001-0042,500,eur\n107,700,eur\n",
        workbook(["Nr", "Betrag"], [(10042, "000\\-0000"), 5], [(107, "00000"), 7]),
        by("Nr", "Betrag"),
        {},
    ),
    "a workbook with text among its numbers": (
        EUR.replace("7000", "7025"),
        workbook(["Nr", "Betrag"], ["A1", "1.234,50"], ["A2", 70.25]),
        by("Nr", "Betrag"),
        {},
    ),
    "long numbers that Excel shortened": (
        "id,cents,currency\n5678912345678,500,usd\n",
        "Id,Total\n5.67891E+12,5.00\n",
        by("Id", "Total"),
        "scientific notation",
    ),
    "a workbook with padded numbers and a sum": (
        "id,cents,currency\n00042,500,eur\n00107,700,eur\n",
        workbook(
            [],
            [None, "Rechnungen"],
            [None, "Nr", "Betrag"],
            [None, (42, "00000"), (5, '#,##0.00\\ "€"')],
            [None, (107, "00000"), (7, '#,##0.00\\ "€"')],
            [None, None, (12, '#,##0.00\\ "€"')],
        ),
        by("Nr", "Betrag"),
        {},
    ),
    "a workbook whose currency is in its formats": (
        USD,
        workbook(["Ref", "Amount"], ["A1", (1234.5, '"$"#,##0.00')], ["A2", (70, "[$£-809]#,##0.00")]),
        by("Ref", "Amount"),
        {"A2": "differs"},
    ),
    "a workbook with days, clocks and formulas' noise": (
        USD,
        workbook(
            ["Ref", "Day", "Time", "Amount"],
            ["A1", date(2026, 3, 4), time(15, 9), 1234.4999999999998],
            ["A2", datetime(2026, 3, 14), time(9, 30), 0.7 * 100 + 1e-14],
        ),
        by("Ref", "Amount", "Day"),
        {},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_an_ordinary_file(books, name):
    ours, theirs, flags, right = FILES[name]
    theirs = theirs(books.folder / "theirs.xlsx") if callable(theirs) else theirs
    if isinstance(right, str):
        assert right in books.error(ours, theirs, *shlex.split(flags))
    else:
        assert books.found(ours, theirs, *shlex.split(flags)) == right
