from .exports import case_list as case_list
from .exports import export as export
from .exports import transfer_list as transfer_list
from .spreadsheet import csv_bytes as csv_bytes
from .spreadsheet import write_csv as write_csv
from .standings import Standing as Standing
from .standings import standing as standing
